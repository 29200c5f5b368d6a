"""Short digests by which a model knows again the audio, the files and the vessels that it learnt from."""

import hashlib
from collections.abc import Collection
from functools import cache
from pathlib import Path

import numpy as np

from uatr.audio.files import AudioFile, size_and_time
from uatr.base.errors import UatrError
from uatr.base.storage import fingerprint
from uatr.datasets.facts import AudioFacts
from uatr.datasets.recordings import Recording

LISTS_FILES = "files"
"""Stands among the digests of a model that lists its files. Those of release 0.2.0 and before do not."""
_DIGITS = 12
_SAMPLED_S = 1.0


def fingerprints(item: Recording, audio: AudioFacts) -> set[str]:
    """Of a recording's audio, of each file that it is cut from, and of its vessel's name."""
    digests = {audio.digest, *(_file_digest(span.path, size_and_time(span.path)) for span in item.spans)}
    if item.vessel:
        digests.add(fingerprint(item.vessel))
    return {digest[:_DIGITS] for digest in digests}


def was_heard(item: Recording, audio: AudioFacts, learnt: Collection[str]) -> bool:
    # A file that was out of reach during training is listed by its path.
    paths = {fingerprint(span.path)[:_DIGITS] for span in item.spans}
    return any(digest in learnt for digest in fingerprints(item, audio) | paths)


@cache
def _file_digest(path: str, version: tuple[int, int]) -> str:
    """Of the first second, or of the middle one after a silent start, so that a copy in any lossless format has it.

    `version` only keeps the cache from answering for a file that has changed.
    """
    try:
        with AudioFile(Path(path)) as audio:
            for start_s in (0.0, audio.seconds / 2):
                samples = np.concatenate([np.zeros(0, np.float32), *audio.blocks(start_s, start_s + _SAMPLED_S)])
                if len(samples) and samples.min() < samples.max():
                    return hashlib.sha1(samples.tobytes(), usedforsecurity=False).hexdigest()
    except UatrError:
        pass
    return fingerprint(path)
