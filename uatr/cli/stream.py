"""Classify live audio, a pipe or a file."""

import dataclasses
import os
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from datetime import date

from uatr.base.errors import UatrError
from uatr.base.settings import from_table, read_toml
from uatr.cli import options
from uatr.live.settings import SECRETS, RunnerSettings

_OPTIONS = (
    ("--model", str, "FILE", options.MODEL_HELP),
    ("--device", str, "DEVICE", "an OSS path such as /dev/audio, or an ALSA name from --list-devices"),
    ("--input", str, "FILE", "an audio file, or - for 16-bit mono PCM on standard input"),
    ("--rate", int, "HZ", "the sample rate of a pipe, or the one to ask a device for"),
    ("--channel", int, "N", "the channel to use, counting from 1"),
    ("--full-scale-db", float, "DB", "the level in dB re 1 uPa that gives a sample of 1.0; without it, dBFS"),
    ("--hop", float, "SECONDS", "the step between windows"),
    *options.PASSAGE_OPTIONS,
    ("--duration", float, "SECONDS", "stop after this much audio"),
    ("--status-interval", float, "SECONDS", "the time between status lines"),
    ("--start-time", str, "TIME", "when a file or a pipe begins, such as 2027-01-02T10:00:00Z"),
    ("--trust-clock", bool, "", "take the system clock as right, and a pipe as live"),
    ("--edgetpu", bool, "", "use a Coral Edge TPU if it works"),
    ("--json", bool, "", "print JSON Lines on a terminal too"),
    ("--log", str, "DIR", "keep a SQLite log and clips of passages and background"),
    ("--quota-mb", float, "MB", "the most that the log and its clips may take"),
    ("--mqtt", str, "URL", "publish to mqtts://HOST[:PORT][/TOPIC]"),
    ("--mqtt-ca", str, "FILE", "the certificate of the broker's authority"),
    ("--mqtt-outbox", str, "FILE", "where messages wait while the link is down"),
    ("--nmea", str, "TARGET", "send NMEA 0183 to udp://HOST:PORT or a serial device"),
    ("--nmea-baud", int, "BAUD", "the serial device's speed"),
    ("--ais", str, "SOURCE", "match passages with AIS from udp://[HOST:]PORT, tcp://HOST:PORT or a serial device"),
    ("--ais-baud", int, "BAUD", "the AIS receiver's serial speed"),
    ("--position", str, "LAT,LON", "the hydrophone's position; without it, from GPS sentences in the AIS feed"),
    ("--page", str, "[HOST:]PORT", "serve the live page, by default on loopback"),
)


def add_arguments(parser: ArgumentParser) -> None:
    defaults = {field.name: field.default for field in dataclasses.fields(RunnerSettings)}
    for name, kind, metavar, meaning in _OPTIONS:
        if kind is bool:
            parser.add_argument(name, action="store_true", default=SUPPRESS, help=meaning)
        else:
            default = defaults[name[2:].replace("-", "_")]
            described = f"{meaning} (default: {default})" if default else meaning
            parser.add_argument(name, type=kind, metavar=metavar, default=SUPPRESS, help=described)
    parser.add_argument(
        "--config", type=options.path, metavar="FILE", help="a TOML file of these settings; options win"
    )
    parser.add_argument("--list-devices", action="store_true", help="list the capture devices, and exit")


def run(arguments: Namespace) -> None:
    if arguments.list_devices:
        from uatr.live.cards import device_list

        print(device_list())
        return
    given = {
        name: value for name, value in vars(arguments).items() if name not in ("command", "config", "list_devices")
    }
    table = read_toml(arguments.config) if arguments.config else {}
    if given.keys() & {"device", "input"}:
        table = {name: value for name, value in table.items() if name not in ("device", "input")}
    if type(table.get("page")) is int:
        table["page"] = str(table["page"])
    if isinstance(table.get("start_time"), date):  # TOML's own way to write a time has no quotes
        table["start_time"] = table["start_time"].isoformat()
    table |= {name: value for name in SECRETS if (value := os.environ.get(f"UATR_{name.upper()}"))} | given
    for name in ("model", "input", "log", "mqtt_ca", "mqtt_outbox"):
        if isinstance(table.get(name), str):
            table[name] = options.path_or_name(table[name])
    if "position" in table:
        table["position"] = _position(table["position"])
    settings = from_table(RunnerSettings, table)

    from uatr.live.start import stream

    stream(settings)


def _position(written: object) -> tuple[float, float]:
    """From `LAT,LON`, or from a TOML list of the two."""
    try:
        return options.position(",".join(map(str, written)) if isinstance(written, list) else str(written))
    except ArgumentTypeError as error:
        raise UatrError("The position cannot be used.", f"{error}.") from None
