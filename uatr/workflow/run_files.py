"""The names in a run folder, and how each file is known to be ours."""

import zipfile
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from uatr.base.ownership import FOLDER, Output, Written, lists_causes, starts_with, writing
from uatr.base.storage import parse_json
from uatr.runtime import model_file
from uatr.training import checkpoint, record
from uatr.workflow.fold_files import FOLD_PLAN, is_fold_plan
from uatr.workflow.index import INDEX, is_index
from uatr.workflow.request import REQUEST, is_request

WRITER = "uatr's training stages"
SHARDS, SKIPPED, SPLIT = "features", "skipped.txt", "split.csv"
TFLITE, START, CHECKPOINT = "model.tflite", "start.keras", "checkpoint.npz"
FINAL, COMPARE = "final", "compare"
KERAS = record.KERAS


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


_KERAS = Output(_is_model(record.FORMAT), recorded=False)
FEATURES = {
    REQUEST: Output(is_request, recorded=False),
    INDEX: Output(is_index, recorded=False),
    SKIPPED: Output(lambda path: is_request(path.with_name(REQUEST)) and lists_causes(path)),
    SPLIT: Output(starts_with(b"recording,label,vessel,group,side,start_s,end_s\r\n")),
    f"{SHARDS}/": FOLDER,
}
TRAINING = {KERAS: _KERAS, CHECKPOINT: Output(checkpoint.is_checkpoint, recorded=False)}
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
