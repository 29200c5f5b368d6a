"""Time each stage of the runner on this machine."""

from argparse import ArgumentParser, Namespace

from uatr.cli import options


def add_arguments(parser: ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument(
        "--rate", type=options.count, default=48_000, metavar="HZ", help="of the input (default: %(default)s)"
    )
    parser.add_argument("--hop", type=float, default=1.0, metavar="SECONDS", help="default: %(default)s")


def run(arguments: Namespace) -> None:
    from uatr.base.text import table
    from uatr.live.start import load_checked
    from uatr.live.status import memory_mb
    from uatr.runtime.stage_times import stage_times

    times = stage_times(load_checked(arguments.model), arguments.rate, arguments.hop)
    rows = [[stage, f"{1000 * seconds:.3f}", f"{seconds:.2%}"] for stage, seconds in times.items()]
    print(table(["stage", "ms per second of audio", "of one core"], rows))
    print(f"Input at {arguments.rate} Hz, a hop of {arguments.hop:g} s, {memory_mb():.0f} MB of memory.")
