"""What a score on a split may be said to show."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from uatr.data.review import ENOUGH_VESSELS
from uatr.data.settings import SplitKind
from uatr.data.splits import Split
from uatr.data.store import FeatureStore, Piece
from uatr.storage import fingerprint


@dataclass(frozen=True)
class Claim:
    split: str
    """`vessel`, `group` (where vessels are not all named), `recording`, `window` or `given`."""
    title: str
    explanation: str
    leaks: bool
    indicative: bool
    """Whether some class is tested on so few vessels that another split could score very differently."""
    test_groups: dict[str, int]
    simulated: bool

    def headline(self) -> str:
        marks = {"simulated": self.simulated, "LEAKS": self.leaks, "indicative": self.indicative}
        return self.title + "".join(f" [{mark}]" for mark, applies in marks.items() if applies)


def heard_in(store: FeatureStore, pieces: list[Piece]) -> set[str]:
    """Short digests of the named vessels and the audio in `pieces`. They give no name away."""
    numbers = {piece.recording for piece in pieces}
    vessels = {store.recordings[number].vessel for number in numbers} - {""}
    return {fingerprint(vessel)[:12] for vessel in vessels} | {store.stored[n].audio.digest[:12] for n in numbers}


def claim_for(
    store: FeatureStore, splits: list[Split], by: SplitKind, no_vessel: Collection[str], *, simulated: bool
) -> Claim:
    def units(pieces: list[Piece]) -> set[str]:
        return {store.recordings[piece.recording].unit for piece in pieces}

    tested = defaultdict(set)
    for split in splits:
        for item in (store.recordings[piece.recording] for piece in split.test):
            tested[item.label].add(item.unit)
    shared = set().union(*(units(split.test) & units(split.train + split.validation) for split in splits))
    nameless = sum(not item.vessel and item.label not in no_vessel for item in store.recordings)
    count = len(set().union(*tested.values()))
    kind: str = by
    if by == "window":
        title = "random windows"
        explanation = "Neighbouring seconds of one recording are on both sides, so this score predicts nothing."
    elif shared:
        title = "unseen recordings" if by == "recording" else "the data set's own split"
        explanation = (
            f"{len(shared)} of the {count} vessels or groups tested were also learnt from, "
            "so this score overstates what a new vessel will get."
        )
    elif nameless:
        kind, title = "group" if by == "vessel" else by, "held-out groups of recordings"
        explanation = (
            f"The test rests on {count} groups. {nameless} of {len(store.recordings)} recordings name no vessel, "
            "so a vessel may be on both sides, and the score may overstate what a new one will get."
        )
    else:
        title = "unseen vessels"
        explanation = f"The test rests on {count} vessels and background groups, none of which was learnt from."
    groups = {label: len(found) for label, found in sorted(tested.items())}
    indicative = min(groups.values(), default=0) < ENOUGH_VESSELS
    return Claim(kind, title, explanation, by == "window" or bool(shared), indicative, groups, simulated)
