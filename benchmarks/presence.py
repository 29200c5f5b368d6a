"""A model's presence on real recordings, beside its teacher's. It prints the tables of docs/builtin.md.

python -m benchmarks.presence DATA TEACHER [--model FILE] [--development] [--plot FILE.svg] [--install]

DATA holds shipsear, deepship, sanctsound and other-seas. A third of their vessels and stations are set aside.
While you tune, give --development, which leaves those out.
"""

import argparse
import csv
import dataclasses
import shutil
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.signal
import soundfile
import soxr
from sklearn.metrics import roc_auc_score

from uatr.base.arrays import Floats
from uatr.base.timing import median_s
from uatr.runtime.classifier import Classifier
from uatr.runtime.model_file import BUILT_IN_FOLDER
from uatr.survey.drawing import new_figure, svg_of
from uatr.training.builtin.teacher import Teacher

RATE_HZ = 16_000
RATIOS_DB = (-10, -5, 0, 3, 6, 10, 15, 20)
_CLIP_S = 32
_WINDOW = 4 * RATE_HZ
_BAND = scipy.signal.butter(4, (100, 4000), "bandpass", fs=RATE_HZ, output="sos")


class Clip(NamedTuple):
    data_set: str
    path: Path
    has_vessel: bool
    unit: str
    """Its vessel, station or source, which is set aside whole."""
    stratum: str = ""
    is_set_aside: bool = False


def find_clips(data: Path) -> list[Clip]:
    """Every third unit of each set, and of each ShipsEar class, is set aside."""

    def rows(name: str) -> list[tuple[Path, dict[str, str]]]:
        with (data / name / "manifest.csv").open() as file:
            return [(data / name / row["path"], row) for row in csv.DictReader(file)]

    clips = [
        Clip("ShipsEar", path, row["label"] != "background", row["vessel"], row["label"])
        for path, row in rows("shipsear")
    ]
    clips += [Clip("DeepShip", path, True, f"{path.parent.name}/{path.stem}") for path in data.glob("deepship/*/*.wav")]
    clips += [Clip("SanctSound", path, row["label"] == "vessel", row["group"]) for path, row in rows("sanctsound")]
    for path, row in rows("other-seas"):
        clips.append(Clip("Other seas", path, row["label"] == "vessel", path.stem.split("_")[0].lower().rstrip("s")))
    units = defaultdict(set)
    for clip in clips:
        units[clip.data_set, clip.stratum].add(clip.unit)
    aside = {(data_set, unit) for (data_set, _), names in units.items() for unit in sorted(names)[1::3]}
    return sorted(clip._replace(is_set_aside=(clip.data_set, clip.unit) in aside) for clip in clips)


def read(clip: Clip) -> Floats:
    samples, rate_hz = soundfile.read(clip.path, _CLIP_S * soundfile.info(clip.path).samplerate, dtype="float32")
    return soxr.resample(samples - samples.mean(), rate_hz, RATE_HZ)


def presence(classifier: Classifier, samples: Floats, rate_hz: int = RATE_HZ) -> list[float]:
    return [window.presence for window in classifier.classify(soxr.resample(samples, RATE_HZ, rate_hz), rate_hz)]


def vehicle(teacher: Teacher, samples: Floats) -> list[float]:
    return [teacher(samples[end - _WINDOW : end]).vehicle for end in range(_WINDOW, len(samples) + 1, _WINDOW)]


def auc(truth: np.ndarray, scores: np.ndarray) -> str:
    return f"{roc_auc_score(truth, scores):.3f}" if len(set(truth)) == 2 else "–"


def print_scores(clips: list[Clip], ours: np.ndarray, theirs: np.ndarray) -> None:
    groups = {name: [clip.data_set == name for clip in clips] for name in dict.fromkeys(c.data_set for c in clips)}
    groups["Development clips"] = [not clip.is_set_aside for clip in clips]
    groups["Set-aside clips"] = [clip.is_set_aside for clip in clips]
    groups["All"] = [True] * len(clips)
    truth = np.array([clip.has_vessel for clip in clips])
    print("| Clips | Vessels found at 0.5 | False alarms at 0.5 | AUC | YAMNet's AUC |\n|---|---|---|---|---|")
    for name, members in groups.items():
        vessels, others = ours[truth & members] >= 0.5, ours[~truth & members] >= 0.5
        counts = f"{vessels.sum()} of {len(vessels)} | {others.sum()} of {len(others)}"
        print(f"| {name} | {counts} | {auc(truth[members], ours[members])} | {auc(truth[members], theirs[members])} |")


def band_rms(samples: Floats) -> np.float32:
    return np.float32(scipy.signal.sosfilt(_BAND, samples).std())


def recall_in_weather(classifier: Classifier, audio: dict[Clip, Floats]) -> dict[str, list[float]]:
    """The share of vessels' windows found at each of `RATIOS_DB`, which is of power from 100 Hz to 4 kHz."""

    def levelled(wanted: Callable[[Clip], bool]) -> list[Floats]:
        chosen = (samples for clip, samples in audio.items() if wanted(clip))
        return [samples / (100 * band_rms(samples)) for samples in chosen]

    vessels, curves = levelled(lambda clip: clip.has_vessel), dict[str, list[float]]()
    for kind, words in (("Rain", ("_rain_",)), ("Wind", ("_wind", "_hurricane"))):
        seas = levelled(lambda clip, words=words: any(word in clip.path.name.lower() for word in words))  # type: ignore[misc]
        beds = [np.resize(seas[number % len(seas)], len(vessel)) for number, vessel in enumerate(vessels)]
        curves[kind] = []
        for ratio_db in RATIOS_DB:
            mixes = (vessel + bed * 10 ** (-ratio_db / 20) for vessel, bed in zip(vessels, beds, strict=True))
            curves[kind].append(float(np.mean(np.concatenate([presence(classifier, mix) for mix in mixes]) >= 0.5)))
    return curves


def plot(curves: dict[str, list[float]], path: Path) -> None:
    with new_figure(6, 3.2) as figure:
        axes = figure.subplots()
        for name, recalls in curves.items():
            axes.plot(RATIOS_DB, 100 * np.array(recalls), "o-", label=name, clip_on=False)
        axes.set(xlabel="Vessel over weather, 100 Hz to 4 kHz (dB)", ylabel="Windows found (%)", ylim=(0, 100))
        axes.legend()
        path.write_text(svg_of(figure))


def install(classifier: Classifier, source: Path, known_error: str) -> None:
    card = dataclasses.replace(classifier.card, known_error=known_error)
    (BUILT_IN_FOLDER / "model.tflite").write_bytes(dataclasses.replace(classifier.file, card=card).to_bytes())
    shutil.copyfile(source.with_suffix(".keras"), BUILT_IN_FOLDER / "model.keras")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("teacher", type=Path)
    parser.add_argument("--model", default="builtin")
    parser.add_argument("--development", action="store_true")
    parser.add_argument("--plot", type=Path)
    parser.add_argument(
        "--install", action="store_true", help="make it the built-in model, with its scores in its card"
    )
    arguments = parser.parse_args()
    classifier, teacher = Classifier(arguments.model), Teacher(arguments.teacher, with_features=False)
    clips = [clip for clip in find_clips(arguments.data) if not (arguments.development and clip.is_set_aside)]
    audio, truth = {clip: read(clip) for clip in clips}, np.array([clip.has_vessel for clip in clips])

    def means(rate_hz: int) -> np.ndarray:
        return np.array([np.mean(presence(classifier, samples, rate_hz)) for samples in audio.values()])

    ours = means(RATE_HZ)
    print_scores(clips, ours, np.array([np.mean(vehicle(teacher, samples)) for samples in audio.values()]))
    print("\n| Sample rate | Vessels found | False alarms | AUC |\n|---|---|---|---|")
    for rate_hz in (8_000, 4_000, 2_000):
        if rate_hz >= classifier.card.min_sample_rate_hz:
            slow = means(rate_hz)
            counts = f"{np.sum(slow[truth] >= 0.5)} | {np.sum(slow[~truth] >= 0.5)}"
            print(f"| {rate_hz // 1000} kHz | {counts} | {auc(truth, slow)} |")
    curves = recall_in_weather(classifier, audio)
    for name, recalls in curves.items():
        print(name, ", ".join(f"{recall:.0%} at {db} dB" for db, recall in zip(RATIOS_DB, recalls, strict=True)))
    if arguments.plot:
        plot(curves, arguments.plot)

    longest = max(audio.values(), key=len)
    turns = [
        median_s(lambda: vehicle(teacher, longest)) / median_s(lambda: classifier.classify(longest, RATE_HZ))
        for _ in range(5)
    ]
    print(f"From samples to presence, it is {np.median(turns):.2f} times as fast as YAMNet. The target is 2.")
    if arguments.install:
        known_error = (
            f"On {len(clips)} real clips from ShipsEar, DeepShip, SanctSound and other seas, it found "
            f"{np.sum(ours[truth] >= 0.5)} of {truth.sum()} vessels, and took {np.sum(ours[~truth] >= 0.5)} of "
            f"{np.sum(~truth)} other sounds for one (AUC {auc(truth, ours)}). "
            "Two thirds of those clips guided its design."
        )
        install(classifier, Path(arguments.model), known_error)


if __name__ == "__main__":
    main()
