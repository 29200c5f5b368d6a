"""The numbers that define the front end."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from uatr.base.settings import require, require_range


@dataclass(frozen=True)
class FrontEnd:
    """Front-end settings. The defaults are the paper's."""

    kind: Literal["gammatone", "mfcc", "log-mel", "morse", "morlet"] = "gammatone"
    sample_rate_hz: int = 16_000
    highpass_hz: float = 10.0
    channels: int = 64
    low_hz: float = 50.0
    high_hz: float = 8_000.0
    frame_s: float = 0.025
    hop_s: float = 0.010
    window_s: float = 4.0
    alpha: float = 1_000.0
    texture: bool = False
    """Whether the network is given the cochleagram in two parts: its mean over time, and what moves about that."""
    modulation: bool = False
    """Whether the network is also given the envelopes' modulation spectrum."""
    lines_hz: float = 0.0
    """The top of the narrow-band spectrum that the network is also given, or 0 for none."""
    spectrum: bool = False
    """Whether the network is given that spectrum with its colour, besides its lines' prominence."""

    def __post_init__(self) -> None:
        require_range(self, sample_rate_hz=(1_000, 192_000), channels=(8, 512), hop_s=(0.002, 0.1))
        require_range(
            self,
            highpass_hz=(5, self.sample_rate_hz / 4),
            low_hz=(10, self.sample_rate_hz / 4),
            high_hz=(2 * self.low_hz, 96_000),
            frame_s=(self.hop_s, 0.25),
            window_s=(max(1, 32 * self.frame_s), 60),
            alpha=(1e-3, 1e9),
        )
        require(self.lines_hz == 0 or self.lines_hz >= 100, "lines_hz must be 0, or at least 100")
        require(not self.spectrum or (self.lines_hz > 0 and self.texture), "spectrum needs lines_hz and texture")
        require(
            self.kind == "gammatone" or not (self.modulation or self.lines_hz),
            f"the {self.kind} front end needs modulation = false and lines_hz = 0",
        )

    @cached_property
    def top_hz(self) -> float:
        """`high_hz`, or half the sample rate if that is lower."""
        return min(self.high_hz, self.sample_rate_hz / 2)

    @cached_property
    def frame_samples(self) -> int:
        return round(self.frame_s * self.sample_rate_hz)

    @cached_property
    def hop_samples(self) -> int:
        return round(self.hop_s * self.sample_rate_hz)

    @cached_property
    def frame_rate_hz(self) -> float:
        return self.sample_rate_hz / self.hop_samples

    @cached_property
    def block_frames(self) -> int:
        """Frames in one block of about a second, which is also one row of the narrow-band spectrum."""
        return self.step_frames(1.0)

    @cached_property
    def window_frames(self) -> int:
        return self.frames_in(round(self.window_s * self.sample_rate_hz))

    def frames_in(self, samples: int) -> int:
        """How many whole frames fit in `samples` at `sample_rate_hz`."""
        return max(0, (samples - self.frame_samples) // self.hop_samples + 1)

    def less_than_a_window(self, seconds: float) -> str:
        """The end of a sentence about audio that is too short."""
        return f"gives {seconds:.3g} s of audio, less than one {self.window_s:g} s window"

    def step_frames(self, seconds: float) -> int:
        """The whole number of frame hops that is nearest to `seconds`."""
        return round(seconds * self.frame_rate_hz)
