"""What people have said of an archive's passages, on the review page or in Raven and Audacity."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from uatr.audio.spans import Span
from uatr.base.labels import BACKGROUND, NO_SIGNAL, UNKNOWN
from uatr.survey.decisions import Decision, DecisionIndex
from uatr.survey.parts import Part, parts_of, recording_of, seconds_in, stem_of

Marked = Mapping[str, Sequence[Decision]]
"""By the path of its audio, a decision for each row of a label file that has been checked."""


class Checks:
    """Only files that someone has decided about are opened. The page overrules the label files."""

    def __init__(self, from_page: Iterable[Decision], marked: Marked) -> None:
        self._page = DecisionIndex(from_page)
        self._rows = DecisionIndex(one for own in marked.values() for one in own if one.label != NO_SIGNAL)
        # A point label does not say how long its sound lasts, so the rest of its file is not known to be empty.
        self._whole_files = {path for path, own in marked.items() if all(seconds_in(one.parts) for one in own)}
        self._by_stem: dict[str, list[tuple[Decision, Part]]] = defaultdict(list)
        for decision in (*self._rows, *self._page):
            for part in decision.parts:
                self._by_stem[stem_of(part.path)].append((decision, part))

    def __bool__(self) -> bool:
        return bool(self._by_stem or self._whole_files)

    def of(self, spans: Sequence[Span]) -> Decision | None:
        """The decision about the passage that is made of `spans`."""
        if not any(stem_of(span.path) in self._by_stem or span.path in self._whole_files for span in spans):
            return None
        parts = parts_of(spans)
        if decision := self._page.covering(parts) or self._rows.covering(parts):
            return None if decision.label == UNKNOWN else decision
        looked_through = [part for part in parts if part.path in self._whole_files]
        was_deleted = seconds_in(looked_through) > seconds_in(parts) / 2
        return Decision("rejected", BACKGROUND, parts) if was_deleted else None

    def vessels_in(self, path: str) -> list[tuple[Decision, Part]]:
        """The stretches of a file where a person heard a vessel, and has not since said otherwise."""
        return [
            (decision, part)
            for decision, part in self._by_stem.get(stem_of(path), [])
            if decision.has_vessel
            and decision.label != UNKNOWN
            and part.recording == recording_of(path)
            and (self._page.covering(decision.parts) or self._rows.covering(decision.parts)) is decision
        ]
