"""Features of a stream of samples, on a block grid fixed by the sample count."""

from collections.abc import Callable, Iterable, Iterator
from typing import Protocol

import numpy as np

from uatr.audio.resample import Resampler
from uatr.base.arrays import NO_SAMPLES, Floats, Tape, pushed, strided
from uatr.frontend.fft import Spectra
from uatr.frontend.filterbank import ENVELOPE, SPECTRUM, STREAM_VERSIONS, FilterBank, Streams, gammatone_bank
from uatr.frontend.settings import FrontEnd

# Enough blocks to share the cost of each call, and few enough to stay in the processor's cache.
_BATCH_BLOCKS = 8


class Bank(Protocol):
    """A block starts `lead_samples` before its first frame, and the next block starts `step_samples` later."""

    lead_samples: int
    step_samples: int
    block_samples: int

    def features(self, blocks: Floats) -> Streams: ...


def frames_per_row(stream: str, settings: FrontEnd) -> int:
    """A stream's time grid, in frames."""
    return 1 if stream == ENVELOPE else settings.block_frames


def stream_names(settings: FrontEnd) -> tuple[str, ...]:
    return (ENVELOPE, SPECTRUM) if settings.lines_hz else (ENVELOPE,)


def stream_versions(settings: FrontEnd) -> dict[str, int]:
    """Features that were stored under other versions are out of date."""
    return {name: STREAM_VERSIONS[name] for name in stream_names(settings)}


class FeatureStream:
    """Overlap-save around the filter bank. The result is the same however the audio is cut into pushes."""

    def __init__(self, settings: FrontEnd, rate_hz: float, bank: Bank | None = None) -> None:
        self._settings = settings
        self._bank = bank or gammatone_bank(settings)
        self._resampler = Resampler(rate_hz, settings.sample_rate_hz)
        self._inputs_per_sample = rate_hz / settings.sample_rate_hz
        self._audio = Tape()
        self._audio.append(np.zeros(self._bank.lead_samples, np.float32))
        self.latest_audio: Floats = NO_SAMPLES
        """What the last push came to, without its offset and at the settings' rate."""
        self.on_spectra: Callable[[Spectra, int], None] | None = None
        """Given a filter bank's spectra, and how many samples the stream has had at the settings' rate."""
        self._samples = 0

    @property
    def idle_until(self) -> int:
        """No more features come until this many samples have been pushed in all."""
        return (
            int((self._audio.start + self._bank.block_samples - self._bank.lead_samples) * self._inputs_per_sample) - 1
        )

    def push(self, samples: Floats) -> list[Streams]:
        """The features that `samples` complete, in order."""
        self.latest_audio = self._resampler.push(samples)
        self._audio.append(self.latest_audio)
        self._samples += len(self.latest_audio)
        return self._whole_blocks()

    def finish(self, samples: Floats = NO_SAMPLES) -> list[Streams]:
        """The remaining features, after any last `samples`, up to the last whole frame."""
        bank, block_frames = self._bank, self._settings.block_frames
        self.latest_audio = self._resampler.push(samples, last=True)
        self._audio.append(self.latest_audio)
        self._samples += len(self.latest_audio)
        held = self._audio.end - self._audio.start
        frames = self._settings.frames_in(held - bank.lead_samples)
        if not frames:
            return []
        needed = (frames - 1) // block_frames * bank.step_samples + bank.block_samples
        self._audio.append(np.zeros(max(0, needed - held), np.float32))
        parts = self._whole_blocks()
        last = parts[-1][ENVELOPE]
        parts[-1][ENVELOPE] = last[: len(last) - (-frames) % block_frames]
        return parts

    def over(self, blocks: Iterable[Floats]) -> Iterator[Streams]:
        return pushed(blocks, self.push, self.finish)

    def _whole_blocks(self) -> list[Streams]:
        bank, tape = self._bank, self._audio
        count = (tape.end - tape.start - bank.block_samples) // bank.step_samples + 1
        if count < 1:
            return []
        blocks = strided(tape.read(tape.start, tape.end), 0, (count, bank.block_samples), (bank.step_samples, 1))
        tape.forget_before(tape.start + count * bank.step_samples)
        return [self._features(blocks[first : first + _BATCH_BLOCKS]) for first in range(0, count, _BATCH_BLOCKS)]

    def _features(self, blocks: Floats) -> Streams:
        if not (self.on_spectra and isinstance(self._bank, FilterBank)):
            return self._bank.features(blocks)
        spectra = self._bank.spectra(blocks)
        self.on_spectra(spectra, self._samples)
        return self._bank.features_of(spectra)
