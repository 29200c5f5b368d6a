"""The `uatr` program. Each command's module imports what it needs only when it runs, so that help is instant."""

import argparse
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module

import uatr
from uatr.base.errors import UatrError

COMMANDS = (
    "demo",
    "label",
    "inspect",
    "features",
    "train",
    "evaluate",
    "crossval",
    "compare",
    "export",
    "score",
    "stream",
    "analyze",
    "log",
    "review",
    "bench",
    "builtin",
)
_EXTRAS = {"distributed": "dask", "jinja2": "report", "matplotlib": "report"}
_ON_THE_BOARD = ("av", "bs4", "numpy", "openpyxl", "paho", "scipy", "serial", "sounddevice", "soundfile", "tqdm")


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser("uatr", description="Tell what kind of vessel a hydrophone hears.")
    top.add_argument("--version", action="version", version=f"uatr {uatr.__version__}")
    commands = top.add_subparsers(metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = import_module(f"{__name__}.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(command=module.run)
    return top


def dispatch(*argv: str) -> None:
    program = parser()
    arguments, unknown = program.parse_known_args(_with_positions_attached(argv))
    if unknown:
        # Only its name is repeated: what follows an unknown option, such as --mqtt-password, may be a secret.
        option = next((word.partition("=")[0] for word in unknown if word.startswith("-")), None)
        program.error(f"unrecognized arguments: {option or ' '.join(unknown)}")
    arguments.command(arguments)


def _with_positions_attached(argv: Sequence[str]) -> list[str]:
    """argparse would take a southern position, such as -33.9,151.3, for an option."""
    words: list[str] = []
    for word in argv:
        if words[-1:] == ["--position"] and word[1:2].isdecimal():
            words[-1] += f"={word}"
        else:
            words.append(word)
    return words


def main(argv: Sequence[str] | None = None) -> int:
    # The matrices here are small. BLAS threads would only spin, beside the processes that use the other cores.
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(name, "1")
    sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)  # type: ignore[union-attr]
    handler = logging.StreamHandler()
    handler.setFormatter(_Plain())
    log = logging.getLogger("uatr")
    log.handlers, log.propagate = [handler], False
    log.setLevel(logging.INFO)
    try:
        dispatch(*(sys.argv[1:] if argv is None else argv))
    except UatrError as error:
        log.error("%s", error)
    except ModuleNotFoundError as error:
        package = str(error.name).partition(".")[0]
        wanted = "." if package in _ON_THE_BOARD else f'".[{_EXTRAS.get(package, "train")}]"'
        log.error("This needs %s, which is not installed.\nIn a clone of uatr, run: pip install %s", package, wanted)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        return 0
    except OSError as error:
        log.error("%s\nCheck the path, its permissions and the free space.", error)
    except KeyboardInterrupt:
        log.info("Stopped. The same command goes on from here.")
        return 130
    else:
        return 0
    return 1


class _Plain(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        prefix = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        return prefix + record.getMessage()
