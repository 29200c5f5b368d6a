"""A recipe's [data] and [split] sections, and all else that decides its features."""

from dataclasses import dataclass
from typing import Literal

from uatr.base.labels import tidy
from uatr.base.settings import require_range
from uatr.frontend.settings import FrontEnd

SplitKind = Literal["vessel", "recording", "window", "given"]


@dataclass(frozen=True)
class DataSettings:
    no_vessel: tuple[str, ...]
    rename: dict[str, str]
    drop: tuple[str, ...]
    subsets: tuple[str, ...]
    unlabelled: str
    label_column: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "no_vessel", tuple(map(tidy, self.no_vessel)))


@dataclass(frozen=True)
class SplitSettings:
    by: SplitKind
    validation: float
    test: float
    seed: int

    def __post_init__(self) -> None:
        require_range(self, validation=(0.01, 0.4), test=(0.01, 0.4), seed=(0, 2**31 - 1))


@dataclass(frozen=True)
class DataRecipe:
    """The sections of a recipe that come before training."""

    data: DataSettings
    split: SplitSettings
    front_end: FrontEnd

    @property
    def min_sample_rate_hz(self) -> int:
        """The slowest audio that the model is trained for."""
        return round(2 * self.front_end.top_hz)
