"""run.json: what `make features` was last asked for."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from uatr.base.errors import UatrError
from uatr.base.ownership import json_with
from uatr.base.settings import from_table
from uatr.base.storage import read_json, write_json

FORMAT = 2
"""Format 1 has no `more_data`. It is still written for one data set, which earlier releases can then open."""
REQUEST = "run.json"
SIMULATED = "simulated"

is_request = json_with("data", "recipe", "channel", version=FORMAT)


@dataclass(frozen=True)
class Request:
    data: str = ""
    """An absolute path, or nothing for the simulated set in the run folder."""
    recipe: str = "edge"
    channel: int = 1
    more_data: tuple[str, ...] = ()
    """The absolute paths of any further data sets."""

    @classmethod
    def read(cls, folder: Path) -> "Request | None":
        path = folder / REQUEST
        if not path.exists():
            return None
        content = read_json(path, version=FORMAT)
        if not is_request(path):
            raise UatrError(f"{path} was not written by uatr.", "Move it away, or name another run folder.")
        return from_table(cls, content)

    def as_table(self) -> dict[str, Any]:
        table = dataclasses.asdict(self)
        if not self.more_data:
            del table["more_data"]
        return table

    def write(self, folder: Path) -> None:
        write_json(folder / REQUEST, self.as_table(), version=FORMAT if self.more_data else 1)

    def data_paths(self, folder: Path) -> list[Path]:
        first = Path(self.data) if self.data else folder / SIMULATED
        return [first, *map(Path, self.more_data)]
