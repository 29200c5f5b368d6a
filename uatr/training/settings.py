"""Every setting of a run. `uatr.workflow.recipe` reads them from TOML.

A new key takes a default that means "as before", so that stored runs stay up to date.
"""

from dataclasses import dataclass
from typing import Any, Literal

from uatr.base.settings import from_table, require_range
from uatr.datasets.settings import DataRecipe

RecipeTable = dict[str, dict[str, Any]]
"""A whole recipe as it is stored, by section and key."""
RETIRED_KEYS: frozenset[str] = frozenset({"training.unknown", "training.unknown_share"})
"""Keys that stored recipes may have and this release does not, each as `section.key`."""


@dataclass(frozen=True)
class NetworkSettings:
    kind: Literal["edge", "fleet", "paper"]
    width: float
    start: Literal["built-in", "nothing"] = "nothing"

    def __post_init__(self) -> None:
        require_range(self, width=(0.1, 4))


@dataclass(frozen=True)
class TrainingSettings:
    epochs: int
    refit_epochs: int
    min_epoch_windows: int
    batch_size: int
    learning_rate: float
    schedule: Literal["constant", "cosine"]
    weight_decay: float
    label_smoothing: float
    min_sample_rate_hz: int
    seed: int
    folds: int = 0

    def __post_init__(self) -> None:
        require_range(self, epochs=(1, 10_000), refit_epochs=(0, 10_000), min_epoch_windows=(0, 1e9))
        require_range(self, batch_size=(2, 4096), learning_rate=(1e-8, 1), weight_decay=(0, 1))
        require_range(self, label_smoothing=(0, 0.5), folds=(0, 100))
        require_range(self, min_sample_rate_hz=(200, 192_000), seed=(0, 2**31 - 1))


@dataclass(frozen=True)
class AugmentSettings:
    speed: float
    colour_db: float
    background: float

    def __post_init__(self) -> None:
        require_range(self, speed=(0, 0.5), colour_db=(0, 40), background=(0, 1))


@dataclass(frozen=True)
class Recipe(DataRecipe):
    network: NetworkSettings
    training: TrainingSettings
    augment: AugmentSettings

    @property
    def min_sample_rate_hz(self) -> int:
        return min(self.training.min_sample_rate_hz, super().min_sample_rate_hz)


def stored_recipe(table: RecipeTable) -> Recipe:
    """A recipe that any release stored. Retired keys are dropped, and newer ones take their defaults."""
    kept = {
        section: {key: value for key, value in settings.items() if f"{section}.{key}" not in RETIRED_KEYS}
        for section, settings in table.items()
    }
    return from_table(Recipe, kept)
