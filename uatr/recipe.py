"""A recipe: every setting of a run, from a TOML file that changes what it needs of a built-in one."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from uatr.data.settings import DataSettings, SplitSettings
from uatr.errors import UatrError
from uatr.frontend.settings import FrontEnd
from uatr.settings import from_table, read_toml, require, require_range

FOLDER = Path(__file__).with_name("recipes")
BUILT_IN = ("edge", "paper")


@dataclass(frozen=True)
class NetworkSettings:
    kind: Literal["edge", "paper"]
    width: float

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
    unknown: bool
    unknown_share: float
    min_sample_rate_hz: int
    seed: int

    def __post_init__(self) -> None:
        require_range(self, epochs=(1, 10_000), refit_epochs=(0, 10_000), min_epoch_windows=(0, 1e9))
        require_range(self, batch_size=(2, 4096), learning_rate=(1e-8, 1), weight_decay=(0, 1))
        require_range(self, label_smoothing=(0, 0.5), unknown_share=(0, 0.5))
        require_range(self, min_sample_rate_hz=(200, 192_000), seed=(0, 2**31 - 1))


@dataclass(frozen=True)
class AugmentSettings:
    speed: float
    colour_db: float
    background: float

    def __post_init__(self) -> None:
        require_range(self, speed=(0, 0.5), colour_db=(0, 40), background=(0, 1))


@dataclass(frozen=True)
class Recipe:
    data: DataSettings
    split: SplitSettings
    front_end: FrontEnd
    network: NetworkSettings
    training: TrainingSettings
    augment: AugmentSettings

    @property
    def min_sample_rate_hz(self) -> int:
        """The slowest audio that the model is trained for."""
        return min(self.training.min_sample_rate_hz, round(2 * self.front_end.top_hz))


def changes_in(source: str) -> dict[str, Any]:
    """What `source`, a built-in name or a file, says."""
    if source in BUILT_IN:
        return {"base": source}
    if not Path(source).is_file():
        raise UatrError(f"There is no recipe {source}.", f"Use {', '.join(BUILT_IN)}, or the path of a TOML file.")
    return read_toml(Path(source))


def recipe_from(changes: Mapping[str, Any], source: str = "The recipe") -> Recipe:
    """The built-in recipe that `changes` names as its `base`, by default `edge`, with its other keys replaced."""
    try:
        base = changes.get("base", "edge")
        require(base in BUILT_IN, f"base must be one of {', '.join(BUILT_IN)}, not {base!r}")
        table = merged(read_toml(FOLDER / f"{base}.toml"), changes)
        table.pop("base", None)
        return from_table(Recipe, table)
    except UatrError as error:
        raise UatrError(f"{source}: {error.cause}", error.remedy) from None


def merged(table: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`table` with `changes` laid over it, section by section."""
    return dict(table) | {
        key: {**table[key], **new} if isinstance(new, Mapping) and isinstance(table.get(key), Mapping) else new
        for key, new in changes.items()
    }
