"""A recipe: every setting of a run, from a TOML file that changes what it needs of a built-in one."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from uatr.base.errors import UatrError
from uatr.base.settings import from_table, read_toml, require
from uatr.training.settings import RETIRED_KEYS, Recipe

FOLDER = Path(__file__).with_name("recipes")
BUILT_IN = ("edge", "fleet", "paper")
# A network that cannot start as the built-in one needs longer.
_FROM_NOTHING = {"base": "edge", "training": {"epochs": 10, "refit_epochs": 10}}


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
        for section, _, key in (name.partition(".") for name in sorted(RETIRED_KEYS)):
            if isinstance(changes.get(section), Mapping) and key in changes[section]:
                raise UatrError(f"{section}.{key} is no longer a setting.", "Delete that line. See CHANGELOG.md.")
        recipe = from_table(Recipe, _over_base({"base": "edge", **changes}))
        if changes.get("base", "edge") == "edge" and _has_another_network(recipe):
            return from_table(Recipe, _over_base(merged(_FROM_NOTHING, changes)))
        return recipe
    except UatrError as error:
        raise UatrError(f"{source}: {error.cause}", error.remedy) from None


def _has_another_network(recipe: Recipe) -> bool:
    edge = from_table(Recipe, _over_base({"base": "edge"}))
    return (recipe.network, recipe.front_end) != (edge.network, edge.front_end)


def _over_base(changes: Mapping[str, Any]) -> dict[str, Any]:
    """`changes` laid over the built-in recipe that they name, which may have a base of its own."""
    own = dict(changes)
    if "base" not in own:
        return own
    base = own.pop("base")
    require(base in BUILT_IN, f"base must be one of {', '.join(BUILT_IN)}, not {base!r}")
    return merged(_over_base(read_toml(FOLDER / f"{base}.toml")), own)


def merged(table: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`table` with `changes` laid over it, section by section."""
    return dict(table) | {
        key: {**table[key], **new} if isinstance(new, Mapping) and isinstance(table.get(key), Mapping) else new
        for key, new in changes.items()
    }
