"""What counts as a passage."""

from dataclasses import dataclass

from uatr.base.settings import require_range


@dataclass(frozen=True)
class PassageSettings:
    min_presence: float = 0.5
    """Windows with a higher presence count for a vessel, and the others against."""
    min_duration_s: float = 10.0
    """A passage opens once a vessel has been clearly heard for this long. A faint one takes longer."""
    merge_gap_s: float = 150.0
    """A lull that is shorter than this does not end a passage, and two peaks that are closer are one vessel's."""

    def __post_init__(self) -> None:
        require_range(self, min_presence=(0.01, 0.99), min_duration_s=(1, 3_600), merge_gap_s=(1, 86_400))
