"""run.json: what `make features` was last asked for."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path

from uatr.base.errors import UatrError
from uatr.base.ownership import json_with
from uatr.base.settings import from_table
from uatr.base.storage import read_json, write_json

FORMAT = 1
REQUEST = "run.json"
SIMULATED = "simulated"

is_request = json_with("data", "recipe", "channel", version=FORMAT)


@dataclass(frozen=True)
class Request:
    data: str = ""
    """An absolute path, or nothing for the simulated set in the run folder."""
    recipe: str = "edge"
    channel: int = 1

    @classmethod
    def read(cls, folder: Path) -> "Request | None":
        path = folder / REQUEST
        if not path.exists():
            return None
        content = read_json(path, version=FORMAT)
        if not is_request(path):
            raise UatrError(f"{path} was not written by uatr.", "Move it away, or name another run folder.")
        return from_table(cls, content)

    def write(self, folder: Path) -> None:
        write_json(folder / REQUEST, dataclasses.asdict(self), version=FORMAT)

    def data_path(self, folder: Path) -> Path:
        return Path(self.data) if self.data else folder / SIMULATED
