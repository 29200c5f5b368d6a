"""`make bench`: print the table of docs/figures.md. Run it on a quiet Linux machine."""

import argparse
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from benchmarks import batch, front_end, live, networks, soak, training
from benchmarks.tools import Bench

QUICK = (
    front_end.speed,
    front_end.other_banks,
    front_end.file_to_labels,
    front_end.arrays_to_labels,
    networks.speed,
    live.speed,
    live.start,
    batch.analyze,
    batch.two_cores,
    batch.features,
    training.input_share,
    training.stages,
)
LONG = (batch.long_files, batch.many_files, soak.every_output)


def main() -> None:
    parts = {f"{part.__module__.split('.')[1]}.{part.__name__}": part for part in (*QUICK, *LONG)}
    parser = argparse.ArgumentParser("benchmarks")
    parser.add_argument("--long", action="store_true", help="also the sizes that take over an hour")
    parser.add_argument("--only", nargs="+", choices=parts)
    parser.add_argument(
        "--pypam",
        default=sys.executable if find_spec("pypam") else None,
        metavar="PYTHON",
        help="a Python that has lifewatch-pypam, which is best installed in an environment of its own",
    )
    parser.add_argument("--days", type=float, default=30, help="how much audio the runner's soak is given")
    arguments = parser.parse_args()
    if arguments.only:
        chosen = [parts[name] for name in arguments.only]
    else:
        chosen = [*QUICK, *LONG] if arguments.long else [*QUICK]
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), arguments.pypam, arguments.days)
        print("| Measure | Result | Target |\n|---|---|---|")
        for part in chosen:
            for row in part(bench):
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
