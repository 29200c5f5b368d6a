"""What each stage of the classifier costs on this machine."""

import numpy as np

from uatr.audio.resample import Resampler
from uatr.base.timing import median_s
from uatr.frontend.inputs import network_inputs
from uatr.frontend.stream import FeatureStream
from uatr.frontend.whole import first_window
from uatr.runtime.classifier import Classifier
from uatr.runtime.dropouts import DropoutPatcher
from uatr.runtime.health import HealthMonitor

_SECONDS = 10


def stage_times(classifier: Classifier, rate_hz: int, hop_s: float) -> dict[str, float]:
    """Seconds of work for each second of noise, which arrives a second at a time."""
    settings, whole = classifier.card.front_end, classifier.stream(rate_hz, hop_s=hop_s)
    random = np.random.default_rng(0)
    raw, resampled = (random.normal(0, 0.05, count).astype(np.float32) for count in (rate_hz, settings.sample_rate_hz))
    window = first_window(np.tile(resampled, 1 + int(settings.window_s)), settings.sample_rate_hz, settings)
    inputs = network_inputs(window, settings)
    resampler, health = Resampler(rate_hz, settings.sample_rate_hz), HealthMonitor(settings, rate_hz)
    features, seconds = FeatureStream(settings, settings.sample_rate_hz), max(_SECONDS, round(hop_s))
    patcher = DropoutPatcher(rate_hz)
    return {
        "resampling": median_s(lambda: resampler.push(raw)),
        "sensor check": median_s(lambda: health.push(patcher.push(raw)[0])),
        "filter bank": median_s(lambda: features.push(resampled)),
        "network inputs": median_s(lambda: network_inputs(window, settings)) / hop_s,
        "network": median_s(lambda: classifier.network(inputs)) / hop_s,
        "whole path": median_s(lambda: [whole.push(raw) for _ in range(seconds)]) / seconds,
    }
