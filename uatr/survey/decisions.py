"""What people have decided about stretches of audio, in a file that is only ever added to.

>>> store = Decisions(folder)
>>> saved = store.add(Decision("retyped", "tug", parts_of(spans), vessel="Ana"))
>>> store.covering(parts_of(spans)) == saved
>>> store.undo(saved.id)
"""

import fcntl
import json
import logging
import os
import time
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal, get_args

from uatr.audio.stamps import iso_time
from uatr.base.errors import UatrError
from uatr.base.labels import BACKGROUND, tidy
from uatr.base.storage import check_format, flush
from uatr.survey.parts import Part, seconds_in, shared_s

log = logging.getLogger(__name__)

FORMAT = 1
DECISIONS = "decisions.jsonl"
Verdict = Literal["confirmed", "rejected", "retyped"]
_FIRST_BYTES = b'\n{"format": '


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    label: str
    """What the person heard: a type, `vessel` or `background`. A rejected passage is always `background`."""
    parts: tuple[Part, ...]
    vessel: str = ""
    """The vessel's name, if the person knows it."""
    clips: tuple[str, ...] = ()
    """In a buoy's log, the clips that were heard, as paths within its folder."""
    id: str = ""
    time: str | None = None
    """`Decisions.add` fills in this and `id`."""

    @property
    def has_vessel(self) -> bool:
        return self.label != BACKGROUND


class DecisionIndex:
    """Decisions by their audio. A later one overrules an earlier one."""

    def __init__(self, decisions: Iterable[Decision] = ()) -> None:
        self._decisions: list[Decision] = []
        self._places: dict[str, set[int]] = defaultdict(set)
        for decision in decisions:
            self.append(decision)

    def __iter__(self) -> Iterator[Decision]:
        return iter(self._decisions)

    def __len__(self) -> int:
        return len(self._decisions)

    def append(self, decision: Decision) -> None:
        for part in decision.parts:
            self._places[part.recording].add(len(self._decisions))
        self._decisions.append(decision)

    def covering(self, parts: Sequence[Part]) -> Decision | None:
        """The latest decision that is about most of a passage, or else about a vessel that is mostly inside it.

        A short stretch of background says nothing of a long passage round it.
        """
        places = {place for part in parts for place in self._places.get(part.recording, ())}
        latest_first = [self._decisions[place] for place in sorted(places, reverse=True)]
        over = (one for one in latest_first if shared_s(one.parts, parts) > seconds_in(parts) / 2)
        inside = (
            one
            for one in latest_first
            if one.has_vessel and shared_s(one.parts, parts) > seconds_in(one.parts) / 2 and self.stands(one)
        )
        return next(over, None) or next(inside, None)

    def stands(self, decision: Decision) -> bool:
        """Whether no later decision is about most of the same audio."""
        return self.covering(decision.parts) is decision


class Decisions:
    """The decisions in a folder: that of `uatr analyze`'s results, or a buoy's log. It is read when this is made."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / DECISIONS
        self._by_id = _read(self.path)
        self._index = DecisionIndex(self._by_id.values())

    def all(self) -> list[Decision]:
        """Those that have not been undone, the oldest first."""
        return list(self._index)

    def covering(self, parts: Sequence[Part]) -> Decision | None:
        return self._index.covering(parts)

    def add(self, decision: Decision) -> Decision:
        """It is on the disk when this returns."""
        label = BACKGROUND if decision.verdict == "rejected" else tidy(decision.label)
        saved = replace(decision, label=label, id=uuid.uuid4().hex, time=iso_time(time.time()))
        if not _is_whole(saved):
            raise UatrError("A decision needs a verdict, a label and some audio.", "Give it all three.")
        self._append(asdict(saved) | {"parts": [part._asdict() for part in saved.parts]})
        self._by_id[saved.id] = saved
        self._index.append(saved)
        return saved

    def undo(self, decision_id: str | None = None) -> Decision | None:
        """Take back a decision, by default the latest, and return it. Any that it overruled counts again."""
        undone = self._by_id.get(decision_id or next(reversed(self._by_id), ""))
        if undone:
            self._append({"undo": undone.id})
            del self._by_id[undone.id]
            self._index = DecisionIndex(self._by_id.values())
        return undone

    def _append(self, content: dict[str, Any]) -> None:
        is_new = not self.path.exists()
        with self.path.open("ab") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            # The line break comes first, so that a line that was cut short does not spoil the next.
            file.write(b"\n" + json.dumps({"format": FORMAT, **content}).encode())
            file.flush()
            os.fsync(file.fileno())
        if is_new:
            flush(self.path.parent)


def _is_whole(decision: Decision) -> bool:
    return decision.verdict in get_args(Verdict) and bool(decision.label) and seconds_in(decision.parts) > 0


def _read(path: Path) -> dict[str, Decision]:
    stored = path.read_bytes() if path.exists() else b""
    is_cut_in_first_line = _FIRST_BYTES.startswith(stored.partition(b"\0")[0])
    if not is_cut_in_first_line and _FIRST_BYTES.strip() not in stored:
        raise UatrError(f"{path} was not written by uatr.", "Move it away.")
    by_id: dict[str, Decision] = {}
    damaged = 0
    for line in filter(bytes.strip, stored.splitlines()):
        try:
            content = json.loads(line)
            check_format(content.pop("format"), path, version=FORMAT)
            if "undo" in content:
                by_id.pop(content["undo"], None)
            else:
                parts = tuple(Part(**part) for part in content["parts"])
                by_id[content["id"]] = Decision(**content | {"parts": parts, "clips": tuple(content["clips"])})
        except (ValueError, KeyError, TypeError, AttributeError):
            damaged += 1
    if damaged:
        log.warning("Damaged lines in %s: %d. The other decisions count.", path, damaged)
    return by_id
