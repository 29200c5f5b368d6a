"""The items under review, and the decisions about them."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from uatr.base.errors import UatrError
from uatr.base.labels import BACKGROUND, RESERVED, VESSEL, tidy
from uatr.survey.decisions import Decision, Decisions, Verdict
from uatr.survey.parts import stem_of
from uatr.survey.pictures import Passage, draw_passage
from uatr.survey.review.items import Audio, Item
from uatr.survey.review.sound import wav_of

LONGEST_NAME = 100
_SHOWN = ("label", "confidence", "station", "time", "file", "start_s", "seconds", "mmsi", "vessel_name", "simulated")


class Review:
    """Items are known by their place in `items`. The server's threads share this."""

    def __init__(self, folder: Path, items: Sequence[Item], types: Sequence[str]) -> None:
        self.items = items
        self.decisions = Decisions(folder)
        self._deciding, self._drawing = threading.RLock(), threading.Lock()
        self._is_closed = False
        self._types = [VESSEL]
        self._decided_names: set[str] = set()
        for label in types:
            self._offer(label)
        for decision in self.decisions.all():
            self._note(decision)
        self._audio = lru_cache(maxsize=None)(self._open_audio)
        self._picture = lru_cache(maxsize=8)(self._draw)
        self.sound = lru_cache(maxsize=4)(self._wav)

    def view(self, place: int) -> dict[str, Any]:
        """What the page shows. A place past the last item has no `item`."""
        with self._deciding:
            view: dict[str, Any] = {"place": min(place, len(self.items)), "count": len(self.items)}
            view |= {"types": list(self._types), "saved": len(self.decisions.all())}
            if place >= len(self.items):
                return view
            view["item"] = {name: getattr(self.items[place], name) for name in _SHOWN}
            try:
                self._audio(place)
            except UatrError as error:
                view["problem"] = str(error)
            if decision := self._decision_on(place):
                view["decision"] = {"verdict": decision.verdict, "label": decision.label, "vessel": decision.vessel}
            return view

    def next_unchecked(self, start: int) -> int:
        with self._deciding:
            unchecked = (place for place in range(start, len(self.items)) if not self._decision_on(place))
            return next(unchecked, len(self.items))

    def decide(self, place: int, label: str, vessel: str) -> None:
        """`label` is what the person heard."""
        label, vessel = tidy(label), " ".join(vessel.split())
        if not label or label in RESERVED or max(len(label), len(vessel)) > LONGEST_NAME:
            raise UatrError(
                "That name cannot be used.",
                f"Use 1 to {LONGEST_NAME} letters, and for a type neither {' nor '.join(RESERVED)}.",
            )
        verdict: Verdict = "retyped"
        if label == tidy(self.items[place].label):
            verdict = "confirmed"
        elif label == BACKGROUND:
            verdict = "rejected"
        audio = self._audio(place)
        decision = Decision(verdict, label, audio.parts, "" if label == BACKGROUND else vessel, audio.clips)
        with self._deciding:
            self._note(self.decisions.add(decision))

    def undo(self) -> int | None:
        """Take back the latest decision. Return its item's place, if it has one."""
        with self._deciding:
            if not (saved := self.decisions.all()):
                raise UatrError("There is no decision to undo.", "Decide on a passage first.")
            places = (place for place in range(len(self.items)) if self._decision_on(place) is saved[-1])
            place = next(places, None)
            self.decisions.undo(saved[-1].id)
            return place

    def picture(self, place: int) -> bytes:
        with self._drawing:  # matplotlib's settings are global
            if self._is_closed:
                raise UatrError("The review has ended.", "Run `uatr review` again.")
            return self._picture(place)

    def close(self) -> None:
        """Finish the picture in hand and refuse those that wait. Python can abort if it exits during one."""
        self._is_closed = True
        with self._drawing:
            pass

    def _note(self, decision: Decision) -> None:
        self._offer(decision.label)
        for part in decision.parts:
            self._decided_names.add(stem_of(part.path or part.recording))

    def _offer(self, label: str) -> None:
        if tidy(label) not in (*self._types, BACKGROUND, *RESERVED):
            self._types.append(tidy(label))

    def _decision_on(self, place: int) -> Decision | None:
        if not self._decided_names.isdisjoint(map(stem_of, self.items[place].names)):
            with suppress(UatrError):
                return self.decisions.covering(self._audio(place).parts)
        return None

    def _open_audio(self, place: int) -> Audio:
        return self.items[place].open_audio()

    def _wav(self, place: int) -> bytes:
        return wav_of(self._audio(place))

    def _draw(self, place: int) -> bytes:
        audio = self._audio(place)
        return draw_passage(Passage(self.items[place].station, audio.spans, audio.starts_s, audio.dated, audio.peak_s))
