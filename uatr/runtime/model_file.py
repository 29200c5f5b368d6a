"""The model file: a TFLite network with a zip archive appended, holding everything else the board needs."""

import dataclasses
import hashlib
import io
import json
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from uatr.base.commands import stages
from uatr.base.errors import UatrError
from uatr.base.settings import from_table
from uatr.base.storage import parse_json
from uatr.frontend.settings import FrontEnd
from uatr.runtime.decision import Calibration

FORMAT = 2
"""Format 1 has the same keys. Its self-test is from a filter bank that sampled the envelopes at other rates."""
MAX_BYTES = 512 << 20
_CARD = "uatr.json"
_EDGE_TPU = "edgetpu.tflite"
_REMEDY = "Copy it again, or export it again."


@dataclass(frozen=True)
class SelfTest:
    """What the test signal of `uatr.runtime.self_test` gave when the model was exported."""

    inputs: dict[str, tuple[float, ...]]
    logits: tuple[float, ...]


@dataclass(frozen=True)
class ModelCard:
    labels: tuple[str, ...]
    no_vessel: tuple[str, ...]
    front_end: FrontEnd
    min_sample_rate_hz: int
    calibration: Calibration
    simulated: bool
    precision: str
    provenance: dict[str, Any] = field(default_factory=dict)
    self_test: SelfTest | None = None


@dataclass(frozen=True)
class ModelFile:
    network: bytes
    card: ModelCard
    edge_tpu_network: bytes | None = None
    """The same network as compiled for a Coral. It cannot run on a CPU, so the file keeps both."""
    format: int = FORMAT

    def to_bytes(self) -> bytes:
        content = {
            "format": self.format,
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
    def read(cls, path: Path) -> "ModelFile":
        if not path.is_file():
            raise UatrError(
                f"There is no model at {path}.",
                f"Make one with `{stages('features train export-tflite', data=True)}`, or name one with --model.",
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
        return cls(network, from_table(ModelCard, content), compiled, found)
