"""The digests by which stored features are known to be up to date.

Each is built so that a new setting at its default leaves it as release 0.2.0 computed it.
"""

import dataclasses
from collections.abc import Mapping
from functools import cache

from uatr.audio.files import size_and_time
from uatr.base.storage import fingerprint
from uatr.datasets.recordings import Recording
from uatr.frontend.settings import FrontEnd
from uatr.frontend.stream import stream_versions

# Every key is made from this table, with the settings laid over it. Changing it outdates all stored features.
_BASELINE_SETTINGS = {
    "kind": "gammatone",
    "sample_rate_hz": 16_000,
    "highpass_hz": 10.0,
    "channels": 64,
    "low_hz": 50.0,
    "high_hz": 8_000.0,
    "frame_s": 0.025,
    "hop_s": 0.010,
    "lines_hz": 0.0,
    "window_s": None,
    "alpha": None,
    "texture": None,
    "modulation": None,
}
# These act on windows that are read from the store, so they do not change what it holds.
_WINDOW_SETTINGS = ("window_s", "alpha", "texture", "modulation", "spectrum")
BASELINE_STREAM_VERSIONS = {"envelope": 2, "spectrum": 1}
"""Of features that were stored without their versions. A stream that is added later starts at 1."""


def raised_streams(versions: Mapping[str, int]) -> dict[str, int]:
    """The streams whose version is no longer their baseline."""
    return {name: version for name, version in versions.items() if version != BASELINE_STREAM_VERSIONS.get(name, 1)}


def feature_keys(recordings: list[Recording], settings: FrontEnd) -> list[str]:
    """For each recording, a name that changes whenever its features would."""
    deciding = _deciding_settings(settings)

    @cache
    def settings_digest(*channels: int) -> str:
        return fingerprint(deciding, *channels)

    keys = []
    for item in recordings:
        channels = [span.channel for span in item.spans]
        if len(set(channels)) == 1:
            channels = channels[:1]
        audio = [(span.path, span.start_s, span.end_s, size_and_time(span.path)) for span in item.spans]
        keys.append(fingerprint(settings_digest(*channels), audio))
    return keys


def _deciding_settings(settings: FrontEnd) -> dict[str, object]:
    deciding: dict[str, object] = dict(_BASELINE_SETTINGS)
    for field in dataclasses.fields(settings):
        value = getattr(settings, field.name)
        is_new_and_at_default = field.name not in _BASELINE_SETTINGS and value == field.default
        if not is_new_and_at_default and field.name not in _WINDOW_SETTINGS:
            deciding[field.name] = value
    if raised := raised_streams(stream_versions(settings)):
        deciding["stream_versions"] = raised
    return deciding


def recordings_stamp(keys: list[str], recordings: list[Recording], detail: object) -> str:
    """A digest of labelled recordings and one further `detail`. Their channels are already in their `keys`."""
    rows = []
    for item in recordings:
        spans = [(span.path, span.start_s, span.end_s) for span in item.spans]
        rows.append((item.name, spans, item.label, item.vessel, item.group, item.subset, item.partition, item.day))
    return fingerprint(keys, rows, detail)
