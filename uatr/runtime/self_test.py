"""A fixed signal, run through front end and network at export and again on the board."""

import numpy as np

from uatr.base.errors import UatrError
from uatr.frontend.inputs import network_inputs
from uatr.frontend.whole import first_window
from uatr.runtime.classifier import Classifier
from uatr.runtime.model_file import FORMAT, SelfTest

_SUMMARY_POINTS = 32
_INPUT_TOLERANCE_BELS = 0.005
# Two filter banks that are each within 0.02 dB of the definition differ by up to 0.014 in the rhythm of this signal.
_OTHER_BANK_TOLERANCE_BELS = 0.03
# Interpreters and processors round int8 differently by a step or two, of some 256 over the logits' range.
_LOGIT_TOLERANCE = 0.06


def run_self_test(classifier: Classifier) -> SelfTest:
    """What this machine makes of the test signal. Exported files depend on the signal: it must never change."""
    settings = classifier.card.front_end
    rate_hz = settings.sample_rate_hz * 3 // 2  # so that the resampler is tested too
    time_s = np.arange(round((settings.window_s + 0.5) * rate_hz)) / rate_hz
    # NumPy guarantees the stream of its legacy generator for all time.
    noise = np.random.RandomState(1).uniform(-1, 1, len(time_s))
    samples = 0.1 + 0.05 * noise * (1.5 + np.sin(2 * np.pi * 7 * time_s)) + 0.05 * (time_s * 83 % 1)
    inputs = network_inputs(first_window(samples.astype(np.float32), rate_hz, settings), settings)
    summaries = {
        name: tuple(
            round(float(part.mean()), 5) for part in np.array_split(values.T.ravel(), min(values.size, _SUMMARY_POINTS))
        )
        for name, values in inputs.items()
    }
    return SelfTest(summaries, tuple(classifier.network(inputs).tolist()))


def check_self_test(classifier: Classifier) -> None:
    """Refuse to go on where this machine's result is not the exporter's."""
    expected, found = classifier.card.self_test, run_self_test(classifier)
    if expected is None:
        raise UatrError("The model file has no self-test.", "Export it again.")
    bels = _INPUT_TOLERANCE_BELS if classifier.file.format == FORMAT else _OTHER_BANK_TOLERANCE_BELS
    parts = {
        f"front end's {name}": (values, found.inputs.get(name, ()), bels) for name, values in expected.inputs.items()
    }
    parts["network's output"] = (
        expected.logits,
        found.logits,
        0.15 + _LOGIT_TOLERANCE * float(np.ptp(expected.logits)),
    )
    for part, (wanted, got, tolerance) in parts.items():
        if len(wanted) != len(got) or not np.allclose(wanted, got, rtol=0, atol=tolerance):
            raise UatrError(
                f"The model's self-test failed: on this machine the {part} differs from what it was at export.",
                "Reinstall with `pip install --force-reinstall -r edge/requirements.txt`, or export the model again.",
            )
