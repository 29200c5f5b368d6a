"""The model file: a TFLite network with a zip archive appended, holding everything else the board needs."""

import dataclasses
import hashlib
import io
import json
import os
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from uatr.base.commands import stages
from uatr.base.errors import UatrError
from uatr.base.settings import from_table
from uatr.base.storage import parse_json
from uatr.frontend.filterbank import ENVELOPE
from uatr.frontend.inputs import input_versions
from uatr.frontend.settings import FrontEnd
from uatr.frontend.stream import stream_names
from uatr.runtime.decision import Calibration
from uatr.runtime.network import TYPE

FORMAT = 3
BUILT_IN = "builtin"
"""The name that stands for the model in `BUILT_IN_FOLDER`, wherever a model's path can be given."""
BUILT_IN_FOLDER = Path(__file__).with_name("builtin")
MAX_BYTES = 512 << 20
_CARD = "uatr.json"
_EDGE_TPU = "edgetpu.tflite"
_REMEDY = "Copy it again, or export it again."


@dataclass(frozen=True)
class SelfTest:
    """What the test signal of `uatr.runtime.self_test` gave when the model was exported."""

    inputs: dict[str, tuple[float, ...]]
    outputs: dict[str, tuple[float, ...]]


@dataclass(frozen=True)
class ModelCard:
    labels: tuple[str, ...]
    no_vessel: tuple[str, ...]
    front_end: FrontEnd
    min_sample_rate_hz: int
    calibration: Calibration
    simulated: bool
    precision: str
    outputs: dict[str, str] = field(default_factory=lambda: {TYPE: ""})
    """Each output's name, and its tensor's in the network. A network with one output need not name the tensor."""
    stream_versions: dict[str, int] = field(default_factory=dict)
    input_versions: dict[str, int] = field(default_factory=dict)
    """These two say what the front end computed when the model was exported."""
    known_error: str = ""
    """How well it did on audio that it had not learnt from, as a sentence for reports."""
    provenance: dict[str, Any] = field(default_factory=dict)
    self_test: SelfTest | None = None


@dataclass(frozen=True)
class ModelFile:
    network: bytes
    card: ModelCard
    edge_tpu_network: bytes | None = None
    """The same network as compiled for a Coral. It cannot run on a CPU, so the file keeps both."""

    def to_bytes(self) -> bytes:
        content = {
            "format": FORMAT,
            "network_bytes": len(self.network),
            "network_sha256": hashlib.sha256(self.network).hexdigest(),
            **dataclasses.asdict(self.card),
        }
        members = {_CARD: json.dumps(content).encode(), _EDGE_TPU: self.edge_tpu_network}
        file = io.BytesIO(self.network)
        with zipfile.ZipFile(file, "a") as archive:
            for name, data in members.items():
                if data:
                    archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
        return file.getvalue()

    @classmethod
    def read(cls, name: str | os.PathLike[str]) -> "ModelFile":
        path = BUILT_IN_FOLDER / "model.tflite" if name == BUILT_IN else Path(name)
        if not path.is_file():
            raise UatrError(
                f"There is no model at {path}.",
                f"Make one with `{stages('features train export-tflite', data=True)}`, or give --model {BUILT_IN}.",
            )
        if path.stat().st_size > MAX_BYTES:
            raise UatrError(f"{path} is over the limit of {MAX_BYTES >> 20} MB for a model.", _REMEDY)
        data = path.read_bytes()
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                text = archive.read(_CARD)
                compiled = archive.read(_EDGE_TPU) if _EDGE_TPU in archive.namelist() else None
        except Exception:  # a damaged zip raises any of half a dozen unrelated types
            raise UatrError(f"{path} is damaged, or is not a uatr model file.", _REMEDY) from None
        found, content = parse_json(text, path, version=FORMAT)
        # Checked first, because an interpreter may crash on a damaged network, or run it and be wrong.
        network = data[: content.pop("network_bytes", 0)]
        if hashlib.sha256(network).hexdigest() != content.pop("network_sha256", None):
            raise UatrError(f"{path} is damaged: its network does not match its checksum.", _REMEDY)
        card = from_table(ModelCard, _migrated(content, found))
        if card.input_versions != input_versions(card.front_end):
            raise UatrError(f"{path} takes inputs that this release does not compute.", "Upgrade uatr.")
        return cls(network, card, compiled)


def _migrated(content: dict[str, Any], found: int) -> dict[str, Any]:
    """A card of format 1 or 2, which had one unnamed output, in today's format."""
    if found == FORMAT:
        return content
    settings, test = from_table(FrontEnd, content["front_end"]), content["self_test"]
    return {
        **content,
        # The two formats differ only in the rates at which the filter bank sampled its envelopes.
        "stream_versions": dict.fromkeys(stream_names(settings), 1) | {ENVELOPE: found},
        "input_versions": dict.fromkeys(input_versions(settings), 1),
        "self_test": test and {"inputs": test["inputs"], "outputs": {TYPE: test["logits"]}},
    }
