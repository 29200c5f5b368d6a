"""Scores on test audio that has been made worse: mixed with background, or recorded by a slower recorder."""

from collections.abc import Callable
from typing import Any

import numpy as np

from uatr.audio.resample import Resampler
from uatr.base.arrays import Floats, evenly
from uatr.datasets.catalogue import Piece
from uatr.evaluation.predictions import Predictions, from_outputs
from uatr.evaluation.waveforms import samples_of
from uatr.features.front_ends import bank_for
from uatr.features.store import FeatureStore
from uatr.frontend.whole import first_window
from uatr.training.calibrate import balanced_accuracy
from uatr.training.trained import Trained

RATIOS_DB = (20, 10, 5, 0, -5, -10)
_MOST_WINDOWS = 200


def _scored(
    trained: Trained, store: FeatureStore, windows: list[Piece], audio: Callable[[int], Floats], rate_hz: int
) -> Predictions:
    outputs = trained.score(
        first_window(audio(place), rate_hz, store.settings, bank_for(store.settings)) for place in range(len(windows))
    )
    return from_outputs(store, windows, outputs, trained.record.decider)


def against_noise(trained: Trained, store: FeatureStore, test: list[Piece]) -> list[dict[str, Any]]:
    """The vessel classes' mean recall with the test partition's own background added. Empty where it has none."""
    no_vessel = trained.record.recipe.data.no_vessel
    windows = store.windows(test)
    quiet = [window for window in windows if store.recordings[window.recording].label in no_vessel]
    vessels = evenly(
        [window for window in windows if store.recordings[window.recording].label not in no_vessel], _MOST_WINDOWS
    )
    if not (quiet and vessels):
        return []
    signals = [samples_of(store, window) for window in vessels]
    noises = [samples_of(store, window) for window in evenly(quiet, _MOST_WINDOWS)]
    rows = []
    for ratio_db in (None, *RATIOS_DB):

        def audio(place: int, ratio_db: int | None = ratio_db) -> Floats:
            return (
                signals[place]
                if ratio_db is None
                else with_noise(signals[place], noises[place % len(noises)], ratio_db)
            )

        found = _scored(trained, store, vessels, audio, store.settings.sample_rate_hz)
        rows.append(
            {
                "snr_db": ratio_db,
                "vessel_recall": balanced_accuracy(found.truth, found.predicted),
                "windows": len(vessels),
            }
        )
    return rows


def with_noise(signal: Floats, noise: Floats, ratio_db: float) -> Floats:
    """The ratio is of whole-band power, and counts the recording's own sea noise as signal."""
    return signal + noise * np.float32(signal.std() / max(float(noise.std()), 1e-20) * 10 ** (-ratio_db / 20))


def at_rate(trained: Trained, store: FeatureStore, windows: list[Piece], rate_hz: int) -> Predictions:
    """`windows` as a recorder at `rate_hz` would have kept them."""

    def audio(place: int) -> Floats:
        return Resampler(store.settings.sample_rate_hz, rate_hz).push(samples_of(store, windows[place]), last=True)

    return _scored(trained, store, windows, audio, rate_hz)
