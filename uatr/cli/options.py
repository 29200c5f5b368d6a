"""Options that several commands share."""

import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import astuple
from datetime import UTC, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING

from uatr.base.defaults import DEFAULT_MODEL, DEFAULT_RUN
from uatr.base.errors import UatrError
from uatr.base.zones import zone_named
from uatr.runtime.passage_settings import PassageSettings

if TYPE_CHECKING:
    from uatr.ais.geo import Position
    from uatr.base.workers import Workers

MODEL_HELP = f"an exported model, or builtin (default: {DEFAULT_MODEL} if it exists, or else builtin)"


def path(text: str) -> Path:
    """A path as a user writes it, in which `~` or `~name` is a home folder."""
    if "\0" in text:
        raise UatrError(f"{text!r} is not a path, because it holds a null character.", "Write it again.")
    expanded = Path(os.path.expanduser(text))  # noqa: PTH111 (Path's own raises, and takes ./~name for ~name)
    if not str(expanded).startswith("~"):
        return expanded
    first = expanded.parts[0]
    if text.startswith("~") and not os.path.lexists(first):
        raise UatrError(
            f"{text} starts with {first}, which is no user's home folder.",
            "Write ~/ for your own home folder, or give the full path.",
        )
    # A file that really has such a name. In full, nothing later can take it for a home folder.
    return expanded.absolute()


def path_or_name(text: str) -> str:
    """For a setting that takes either a path or a word, such as `edge` or `-`."""
    return str(path(text)) if "~" in text or "\0" in text else text


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text} is not a whole number from 1 up")
    return int(text)


def zone(text: str) -> tzinfo:
    try:
        return zone_named(text)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None


def full_scale(text: str) -> float:
    from uatr.survey.stations import full_scale_from

    try:
        return full_scale_from(text)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None


def position(text: str) -> "Position":
    from uatr.survey.stations import position_from

    try:
        return position_from(text)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None


def add_run(parser: ArgumentParser, default: Path = DEFAULT_RUN) -> None:
    parser.add_argument(
        "--run", type=path, default=default, metavar="DIR", help="the run folder (default: %(default)s)"
    )


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument("--model", type=path_or_name, default="", metavar="FILE", help=MODEL_HELP)


def add_output(parser: ArgumentParser) -> None:
    parser.add_argument("--output", type=path, required=True, metavar="DIR", help="the folder to write to")


def add_channel(parser: ArgumentParser, default: int | None = 1) -> None:
    parser.add_argument(
        "--channel", type=count, default=default, metavar="N", help="the channel to use, counting from 1"
    )


def add_recipe(parser: ArgumentParser, default: str | None = "edge") -> None:
    parser.add_argument("--recipe", type=path_or_name, default=default, help="edge, fleet, paper or a TOML file")


def add_zone(parser: ArgumentParser, meaning: str) -> None:
    parser.add_argument(
        "--zone", type=zone, default=UTC, help=f"{meaning}, such as Europe/Madrid or UTC+2 (default: UTC)"
    )


def add_time_format(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--time-format", metavar="FORMAT", help="how file names give their times, such as %%d%%m%%Y-%%H%%M%%S"
    )


def add_stations(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--full-scale-db",
        type=full_scale,
        metavar="DB",
        help="the level in dB re 1 uPa that gives a sample of 1.0 (default: levels are dBFS)",
    )
    add_station_table(parser)


def add_station_table(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--stations",
        type=path,
        metavar="TABLE",
        help="each station's own settings: station, latitude, longitude, full_scale_db, zone, channel",
    )


def add_ais(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--ais", type=path, nargs="+", action="extend", default=[], metavar="PATH", help="AIS logs, or folders of them"
    )
    parser.add_argument("--position", type=position, metavar="LAT,LON", help="the hydrophone's, in degrees")


PASSAGE_OPTIONS = (
    ("--min-presence", float, "P", "windows with a higher presence count for a vessel"),
    ("--min-duration", float, "SECONDS", "how long a vessel must be clearly heard to open a passage"),
    ("--merge-gap", float, "SECONDS", "shorter lulls, and closer peaks, are one passage"),
)


def add_passages(parser: ArgumentParser) -> None:
    for (name, kind, metavar, meaning), default in zip(PASSAGE_OPTIONS, astuple(PassageSettings()), strict=True):
        parser.add_argument(name, type=kind, default=default, metavar=metavar, help=f"{meaning} (default: {default:g})")


def passage_settings(arguments: Namespace) -> PassageSettings:
    return PassageSettings(arguments.min_presence, arguments.min_duration, arguments.merge_gap)


def add_workers(parser: ArgumentParser) -> None:
    parser.add_argument("--jobs", type=count, metavar="N", help="processes to use (default: one per core)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="a Dask scheduler, whose workers see the same paths")


def workers(arguments: Namespace) -> "Workers":
    from uatr.base.workers import Workers

    return Workers(arguments.jobs, arguments.scheduler)
