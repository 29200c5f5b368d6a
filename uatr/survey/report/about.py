"""What the report says that is not in the tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, tzinfo

from uatr.runtime.model_file import ModelCard


@dataclass(frozen=True)
class About:
    model_name: str = ""
    card: ModelCard | None = None
    """None for a log, which does not hold the model."""
    skipped: Sequence[str] = ()
    """A sentence for each file that was left out."""
    warnings: Sequence[str] = ()
    zones: Mapping[str, tzinfo] = field(default_factory=dict)
    """By station. Its days and hours are those of its zone."""
    zone: tzinfo = UTC
    """For a station that is not in `zones`."""
