"""`uatr analyze --ais` on made-up archives whose ships are known: as they are, with an outage, and with a wrong clock.

python -m benchmarks.ais_scenes MAKE_SCENES.py DATA [--seed 201] [--stations 10]
"""

import argparse
import csv
import runpy
import tempfile
from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path

from uatr.cli import dispatch

_TRUE_RANGE_M = 308
_SLOT = timedelta(minutes=12)
_CUT_HOUR = "2023-06-02T10"


def rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text().splitlines()))


def score(title: str, folder: Path, log: str, *options: str) -> None:
    print(f"\n{title}")
    paths = [str(folder / "audio"), "--ais", str(folder / log), "--output", str(folder / "out")]
    dispatch("analyze", *paths, "--position", "48,-5", "--model", "builtin", "--jobs", "1", *options)
    truth = rows(folder / "truth.csv")
    outcomes: Counter[str] = Counter()
    errors_m = []
    for event in rows(folder / "out/events.csv"):
        peak = datetime.fromisoformat(event["peak_time"])
        mmsi = next(
            (row["mmsi"] for row in truth if abs(datetime.fromisoformat(row["peak_time"]) - peak) < _SLOT / 2), ""
        )
        if event["ais"] == "no_coverage":
            outcomes["no_coverage, in the cut hour" if event["peak_time"].startswith(_CUT_HOUR) else "no_coverage"] += 1
        else:
            outcomes[f"{event['ais']}, {'right' if event['mmsi'] == mmsi else 'WRONG'}"] += 1
        if event["cpa_m"]:
            errors_m.append(abs(int(event["cpa_m"]) - _TRUE_RANGE_M))
    print(dict(outcomes), f"Largest error of range: {max(errors_m)} m" if errors_m else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("maker", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=201)
    parser.add_argument("--stations", type=int, default=10, help="each has 48 minutes")
    arguments = parser.parse_args()
    make_scenes = runpy.run_path(str(arguments.maker))["make_scenes"]
    seas, *sounds = make_scenes.__globals__["sources"](arguments.data)
    make_scenes.__globals__["sources"] = lambda _: (seas[: arguments.stations], *sounds)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        make_scenes(arguments.data, folder, arguments.seed)
        score("As made", folder, "ais.csv")

        lines = (folder / "ais.csv").read_text().splitlines(keepends=True)
        (folder / "cut.csv").write_text("".join(line for line in lines if _CUT_HOUR not in line))
        score("An hour cut out of the log", folder, "cut.csv")

        for path in list(folder.glob("audio/*/*.wav")):
            serial, stamp = path.stem.split(".")
            later = datetime.strptime(f"{stamp}Z", "%y%m%d%H%M%S%z") + timedelta(hours=1)
            path.rename(path.with_stem(f"{serial}.{later:%y%m%d%H%M%S}"))
        score("Names an hour later", folder, "ais.csv")
        score("The same with --zone UTC+01:00", folder, "ais.csv", "--zone", "UTC+01:00")


if __name__ == "__main__":
    main()
