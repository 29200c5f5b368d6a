"""The names in a run folder, and how each file is known to be ours."""

import json
import zipfile
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np

from uatr.base.ownership import FOLDER, Output, Written, json_with, lists_causes, starts_with, writing
from uatr.base.storage import parse_json
from uatr.runtime import model_file
from uatr.training import checkpoint, record

FORMAT = 1
WRITER = "uatr's training stages"
REQUEST, INDEX, SHARDS, SKIPPED, SPLIT = "run.json", "features.json", "features", "skipped.txt", "split.csv"
KERAS, TFLITE, START, CHECKPOINT = "model.keras", "model.tflite", "start.keras", "checkpoint.npz"
FOLDS, FINAL, SIMULATED, COMPARE = "folds", "final", "simulated", "compare"
FOLD_PLAN = f"{FOLDS}/folds.json"

is_request = json_with("data", "recipe", "channel", version=FORMAT)
is_fold_plan = json_with("count", version=FORMAT)


def _is_model(version: int) -> Callable[[Path], bool]:
    """Both kinds of model are zips with our record in them. A later format is refused as such."""

    def test(path: Path) -> bool:
        try:
            with zipfile.ZipFile(path) as archive:
                text = archive.read(record.MEMBER)
        except Exception:  # a damaged zip raises any of half a dozen unrelated types
            return False
        parse_json(text, path, version=version)
        return True

    return test


def _is_checkpoint(path: Path) -> bool:
    try:
        with np.load(path) as file:
            version, stamp, *rest = json.loads(file["arr_0"].item())
        return bool(version <= checkpoint.FORMAT and len(stamp) >= 20 and len(rest) == 4)
    except Exception:  # as above
        return False


_KERAS = Output(_is_model(record.FORMAT), recorded=False)
FEATURES = {
    REQUEST: Output(is_request, recorded=False),
    INDEX: Output(json_with("request", "keys", "split", version=FORMAT), recorded=False),
    SKIPPED: Output(lambda path: is_request(path.with_name(REQUEST)) and lists_causes(path)),
    SPLIT: Output(starts_with(b"recording,label,vessel,group,side,start_s,end_s\r\n")),
    f"{SHARDS}/": FOLDER,
}
TRAINING = {KERAS: _KERAS, CHECKPOINT: Output(_is_checkpoint, recorded=False)}
STARTING = {START: _KERAS}
FOLDING = {FOLD_PLAN: Output(is_fold_plan, recorded=False)}
EXPORTING = {TFLITE: Output(_is_model(model_file.FORMAT), recorded=False)}


def within(folder: str, outputs: dict[str, Output]) -> dict[str, Output]:
    return {f"{folder}/{name}": output for name, output in outputs.items()}


def writing_run(folder: Path, outputs: dict[str, Output]) -> AbstractContextManager[Written]:
    return writing(folder, WRITER, outputs)


def require_ours(folder: Path, outputs: dict[str, Output]) -> None:
    """For a command of several stages, which refuses before the first."""
    Written(folder, WRITER).require(outputs)
