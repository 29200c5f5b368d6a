"""A fixed signal, run through front end and network at export and again on the board."""

from random import Random

import numpy as np

from uatr.base.arrays import Floats
from uatr.base.errors import UatrError
from uatr.frontend.inputs import Tensors, network_inputs
from uatr.frontend.stream import stream_versions
from uatr.frontend.whole import first_window
from uatr.runtime.classifier import Classifier
from uatr.runtime.model_file import SelfTest
from uatr.runtime.network import TYPE

_SUMMARY_POINTS = 32
_PIECE_SAMPLES = 8_192
_INPUT_TOLERANCE_BELS = 0.005
# Two filter banks that are each within 0.02 dB of the definition differ by up to 0.014 in the rhythm of this signal.
_OTHER_BANK_TOLERANCE_BELS = 0.03
# Interpreters and processors round int8 differently by a step or two, of some 256 over an output's range.
_OUTPUT_TOLERANCE = 0.15
_OUTPUT_TOLERANCE_SHARE = 0.06


def run_self_test(classifier: Classifier) -> SelfTest:
    """What this machine makes of the test signal."""
    settings = classifier.card.front_end
    rate_hz = settings.sample_rate_hz * 3 // 2  # so that the resampler is tested too
    samples = _test_signal(round((settings.window_s + 0.5) * rate_hz), rate_hz)
    inputs = network_inputs(first_window(samples, rate_hz, settings), settings)
    outputs = classifier.network(inputs)
    return SelfTest(_summaries(inputs), _summaries(outputs))


def _test_signal(count: int, rate_hz: int) -> Floats:
    """Exported files depend on it: it must never change. It is made in pieces, to keep the runner's memory small."""
    draws = iter(_twister().random, None)
    samples = np.empty(count, np.float32)
    for start in range(0, count, _PIECE_SAMPLES):
        time_s = np.arange(start, min(count, start + _PIECE_SAMPLES)) / rate_hz
        noise = 2 * np.fromiter(draws, np.float64, len(time_s)) - 1
        beating = 0.05 * noise * (1.5 + np.sin(2 * np.pi * 7 * time_s))
        samples[start : start + _PIECE_SAMPLES] = 0.1 + beating + 0.05 * (time_s * 83 % 1)
    return samples


def _twister() -> Random:
    """Gives the numbers of `np.random.RandomState(1)`, which would cost the runner 3 MB to import.

    Both are the Mersenne Twister. Python seeds it in another way, so this is its authors' `init_genrand(1)`.
    """
    words = [1]
    for place in range(1, 624):
        words.append((1812433253 * (words[-1] ^ words[-1] >> 30) + place) % 2**32)
    twister = Random()
    twister.setstate((Random.VERSION, (*words, len(words)), None))
    return twister


def _summaries(tensors: Tensors) -> dict[str, tuple[float, ...]]:
    """Means over equal parts of each tensor, so that the card stays small. Logits are few, and are all kept."""
    summaries = {}
    for name, values in tensors.items():
        points = values.size if name == TYPE else min(values.size, _SUMMARY_POINTS)
        summaries[name] = tuple(round(float(part.mean()), 5) for part in np.array_split(values.T.ravel(), points))
    return summaries


def check_self_test(classifier: Classifier) -> None:
    """Refuse to go on where this machine's result is not the exporter's."""
    card = classifier.card
    if card.self_test is None:
        raise UatrError("The model file has no self-test.", "Export it again.")
    found = run_self_test(classifier)
    is_same_bank = card.stream_versions == stream_versions(card.front_end)
    tolerance_bels = _INPUT_TOLERANCE_BELS if is_same_bank else _OTHER_BANK_TOLERANCE_BELS
    for name, expected in card.self_test.inputs.items():
        _require_close(f"front end's {name}", expected, found.inputs.get(name, ()), tolerance_bels)
    for name, expected in card.self_test.outputs.items():
        tolerance = _OUTPUT_TOLERANCE + _OUTPUT_TOLERANCE_SHARE * float(np.ptp(expected))
        _require_close(f"network's {name}", expected, found.outputs.get(name, ()), tolerance)


def _require_close(part: str, expected: tuple[float, ...], found: tuple[float, ...], tolerance: float) -> None:
    if len(expected) != len(found) or not np.allclose(expected, found, rtol=0, atol=tolerance):
        raise UatrError(
            f"The model's self-test failed: on this machine the {part} differs from what it was at export.",
            "Reinstall with `pip install --force-reinstall -r edge/requirements.txt`, or export the model again.",
        )
