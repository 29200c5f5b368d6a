"""Tell what kind of vessel a hydrophone hears.

>>> uatr.cochleagram(samples, 48_000).shape  # four seconds
(64, 398)
>>> uatr.Classifier().classify(samples, 48_000)[0].label
'vessel'
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from uatr.base.errors import UatrError
    from uatr.frontend.settings import FrontEnd
    from uatr.frontend.whole import cochleagram, gammatone_envelope
    from uatr.runtime.classifier import Classifier
    from uatr.runtime.passage_settings import PassageSettings
    from uatr.runtime.passage_track import Passage
    from uatr.runtime.window_result import WindowResult

__version__ = "0.3.0"
__all__ = [
    "Classifier",
    "FrontEnd",
    "Passage",
    "PassageSettings",
    "UatrError",
    "WindowResult",
    "cochleagram",
    "gammatone_envelope",
]

_HOMES = {
    "Classifier": "runtime.classifier",
    "FrontEnd": "frontend.settings",
    "Passage": "runtime.passage_track",
    "PassageSettings": "runtime.passage_settings",
    "UatrError": "base.errors",
    "WindowResult": "runtime.window_result",
    "cochleagram": "frontend.whole",
    "gammatone_envelope": "frontend.whole",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `uatr --help` does not wait for NumPy and SciPy.
    if name not in _HOMES:
        raise AttributeError(f"module 'uatr' has no attribute {name!r}")
    return getattr(import_module(f"uatr.{_HOMES[name]}"), name)
