"""features.json: a run's recordings and split, and what their features were made from."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path

from uatr.audio.spans import Span
from uatr.base.ownership import json_with
from uatr.base.settings import from_table
from uatr.base.storage import parse_json, write_json
from uatr.datasets.catalogue import Piece
from uatr.datasets.recordings import PARTITIONS, Recording
from uatr.datasets.splits import Split
from uatr.features.keys import BASELINE_STREAM_VERSIONS
from uatr.training.settings import Recipe, stored_recipe
from uatr.workflow.request import Request

FORMAT = 3
"""Format 2 has one `listing` in place of `listings`, and is still written for one data set.

Format 1 also has no stream versions, and its spans have no channel.
"""
INDEX = "features.json"

is_index = json_with("request", "keys", "split", version=FORMAT)


@dataclass(frozen=True)
class Index:
    request: Request
    recipe: Recipe
    changes: str
    """A digest of what the recipe's file said."""
    listings: list[str]
    """For each data set, a digest of every recording that was found, usable or not."""
    stamp: str
    """A digest of the features and the split."""
    stream_versions: dict[str, int]
    simulated: bool
    keys: list[str]
    recordings: list[Recording]
    split: Split

    def write(self, folder: Path) -> None:
        content = vars(self) | {
            "request": self.request.as_table(),
            "recipe": dataclasses.asdict(self.recipe),
            "split": vars(self.split),
        }
        has_several_sets = len(self.listings) > 1
        if not has_several_sets:
            (content["listing"],) = content.pop("listings")
        write_json(folder / INDEX, content, version=FORMAT if has_several_sets else 2, indent=None)

    @classmethod
    def read(cls, folder: Path) -> "Index":
        path = folder / INDEX
        found_format, content = parse_json(path.read_bytes(), path, version=FORMAT)
        request = from_table(Request, content["request"])
        recordings = [Recording(*row) for row in content["recordings"]]
        recordings = [item._replace(spans=tuple(Span(*row) for row in item.spans)) for item in recordings]
        if found_format < 3:
            content["listings"] = [content.pop("listing")]
        if found_format == 1:
            recordings = [item.on_channel(request.channel) for item in recordings]
            content["stream_versions"] = BASELINE_STREAM_VERSIONS
        pieces = {name: [Piece(*row) for row in content["split"][name]] for name in PARTITIONS}
        content |= {
            "request": request,
            "recipe": stored_recipe(content["recipe"]),
            "recordings": recordings,
            "split": Split(**pieces, notes=content["split"]["notes"]),
        }
        return cls(**content)
