"""What the classifier says of one window."""

from dataclasses import dataclass


@dataclass(frozen=True)
class WindowResult:
    start_s: float
    end_s: float
    label: str
    """A type of vessel, `vessel`, a class that means no vessel, or `no_signal`."""
    confidence: float
    """The probability that the label is right, or 0 for `no_signal`."""
    scores: dict[str, float]
    """Each class's probability. Empty for `no_signal`."""
    level_db: float
    """RMS relative to full scale, without the offset."""
    presence: float
    """The probability that a vessel is heard, or 0 for `no_signal`."""
    lost_s: float = 0.0
    """How much of the window is zeros, or one held value, in place of samples that the recorder lost."""
    band_db: float = 0.0
    """The mean level of the channels where vessels are loudest, whose rise and fall passages follow."""
