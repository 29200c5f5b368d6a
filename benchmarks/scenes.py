"""The built-in model's passages on made-up archives whose truth is known, beside a threshold on level alone.

python -m benchmarks.scenes MAKE_SCENES.py DATA [--seeds 101 102 103] [--snr-db 15]

MAKE_SCENES mixes real clips into 8 hours at ten stations: every 12 minutes a vessel or another sound swells and fades.
"""

import argparse
import csv
import runpy
import tempfile
from collections import Counter
from datetime import datetime
from pathlib import Path

import numpy as np
from scipy.ndimage import label, median_filter

from uatr import Classifier, WindowResult
from uatr.base.arrays import Floats
from uatr.runtime.events import EventTracker

RATE_HZ = 16_000
_SLOT_S = 720
_LEVEL_RISE_DB = 3


class Tally:
    """A vessel is found by a passage whose peak is in its 12 minutes. Every other passage is false."""

    def __init__(self) -> None:
        self.vessels = self.passages = self.early = 0
        self.errors_s: list[float] = []

    def add(self, kinds: list[str], peaks_s: dict[float, float]) -> None:
        """`peaks_s` gives, for each passage's peak, when the passage was announced."""
        self.vessels += Counter(kinds)["vessel"]
        self.passages += len(peaks_s)
        for slot, kind in enumerate(kinds):
            true_s = (slot + 0.5) * _SLOT_S
            nearest_s = min(peaks_s, key=lambda peak_s: abs(peak_s - true_s), default=np.inf)
            if kind == "vessel" and abs(nearest_s - true_s) < _SLOT_S / 2:
                self.errors_s.append(abs(nearest_s - true_s))
                self.early += peaks_s[nearest_s] < true_s

    def __str__(self) -> str:
        found = len(self.errors_s)
        return f"{found} of {self.vessels} | {self.passages - found} | {np.median(self.errors_s):.0f} s | {self.early}"


def tracked(
    classifier: Classifier, windows: list[WindowResult], hop_s: float, pause_s: float = 0
) -> dict[float, float]:
    tracker = EventTracker(classifier.card, hop_s, pause_s=pause_s)
    events = [(event, window.end_s) for window in windows for event in tracker.push(window)]
    opened_s = {event.number: at_s for event, at_s in events if event.state == "open"}
    closes = [event for event in [*(event for event, _ in events), *tracker.finish()] if event.state == "close"]
    return {event.passage.peak_s: opened_s[event.number] for event in closes}


def by_level_alone(windows: list[WindowResult]) -> dict[float, float]:
    """Each stretch where the level, over half a minute, is 3 dB above the station's median."""
    levels = median_filter([window.band_db for window in windows], 7)
    stretches, count = label(levels > np.median(levels) + _LEVEL_RISE_DB)
    members = (np.flatnonzero(stretches == number) for number in range(1, count + 1))
    return {windows[own[levels[own].argmax()]].start_s + 2: windows[own[0]].end_s for own in members}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("maker", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[101, 102, 103])
    parser.add_argument("--snr-db", type=float, default=15)
    parser.add_argument("--live", action="store_true", help="also at the runner's hop of 1 s")
    arguments = parser.parse_args()
    classifier, hop_s = Classifier(), 1 if arguments.live else 4
    make_scenes = runpy.run_path(str(arguments.maker))["make_scenes"]
    stations: dict[str, list[WindowResult]] = {}

    def classify(folder: Path, serial: int, start: datetime, scene: Floats) -> None:
        stations[folder.name] = classifier.classify(scene * (0.5 / np.abs(scene).max()), RATE_HZ, hop_s=hop_s)

    make_scenes.__globals__["write_audio"] = classify  # 1.4 GB for each seed would only be read back
    tallies = {name: Tally() for name in ("Passages", "Level alone", "One minute in two", "Live, at a 1 s hop")}
    for seed in arguments.seeds:
        with tempfile.TemporaryDirectory() as folder:
            make_scenes(arguments.data, Path(folder), seed, arguments.snr_db)
            truth = list(csv.DictReader(Path(folder, "truth.csv").read_text().splitlines()))
        for name, every_window in stations.items():
            kinds = [row["kind"] for row in truth if row["station"] == name]
            windows = [window for window in every_window if window.start_s % 4 == 0]
            tallies["Passages"].add(kinds, tracked(classifier, windows, 4))
            tallies["Level alone"].add(kinds, by_level_alone(windows))
            awake = [window for window in windows if window.start_s % 120 < 60]
            tallies["One minute in two"].add(kinds, tracked(classifier, awake, 4, pause_s=60))
            if arguments.live:
                tallies["Live, at a 1 s hop"].add(kinds, tracked(classifier, every_window, 1))
    print(f"| {arguments.snr_db:g} dB | Found | False | Peak's median error | Opened before it |")
    print("|---|---|---|---|---|")
    print("\n".join(f"| {name} | {tally} |" for name, tally in tallies.items() if tally.vessels))


if __name__ == "__main__":
    main()
