"""The commands that messages name: Make's in a clone, and the `uatr` program's anywhere else."""

import shlex
from pathlib import Path

from uatr.base.defaults import DEFAULT_RUN

_SUBCOMMANDS = {"export-tflite": ["export"], "final": ["train --final", "export --final"]}


def _in_clone() -> bool:
    return Path("Makefile").is_file() and Path("edge/run_stream.py").is_file()


def stages(targets: str, folder: Path = DEFAULT_RUN, *, data: bool = False, precision: str = "") -> str:
    """What to type to run Make's `targets` in a run folder. `data` leaves a place for the data set."""
    run = shlex.quote(str(folder)) if folder != DEFAULT_RUN else ""
    if _in_clone():
        settings = {"RUN": run, "DATA": "PATH" if data else "", "PRECISION": precision}
        return f"make {targets}" + "".join(f" {name}={value}" for name, value in settings.items() if value)
    names = [name for target in targets.split() for name in _SUBCOMMANDS.get(target, [target])]
    commands = []
    for name in names:
        command = f"uatr {name}"
        if data and name == names[0]:
            command += " PATH"
        if run:
            command += f" --run {run}"
        if precision and name.startswith("export"):
            command += f" --precision {precision}"
        commands.append(command)
    return " && ".join(commands)


def runner(model: Path) -> str:
    program = "python edge/run_stream.py" if _in_clone() else "uatr stream"
    return f"{program} --model {shlex.quote(str(model))} --device /dev/audio"
