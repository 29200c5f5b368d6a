"""What a score on a split may be said to show."""

from collections.abc import Collection
from dataclasses import dataclass

from uatr.datasets.catalogue import Catalogue, Piece
from uatr.datasets.checks import ENOUGH_VESSELS, Scanned, summarise
from uatr.datasets.heard import LISTS_FILES, fingerprints, was_heard
from uatr.datasets.settings import DataRecipe
from uatr.datasets.splits import Split

_FILES_UNCHECKED = "An earlier release's model does not list its files, so other stretches of them may be here."


@dataclass(frozen=True)
class EvaluationProtocol:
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


def training_fingerprints(catalogue: Catalogue, pieces: list[Piece]) -> set[str]:
    scanned = catalogue.scanned()
    numbers = {piece.recording for piece in pieces}
    return {LISTS_FILES}.union(*(fingerprints(*scanned[number]) for number in numbers))


def protocol_for(
    catalogue: Catalogue, splits: list[Split], recipe: DataRecipe, *, simulated: bool, learnt: Collection[str] = ()
) -> EvaluationProtocol:
    """For the test partitions of `splits`. `learnt` holds the fingerprints that the model to start from knows."""

    def units(pieces: list[Piece]) -> set[str]:
        return {catalogue.recordings[piece.recording].unit for piece in pieces}

    scanned, by = catalogue.scanned(), recipe.split.by
    tested = [scanned[number] for number in {piece.recording for split in splits for piece in split.test}]
    shared = _learnt_units(tested, learnt).union(
        *(units(one.test) & units(one.train + one.validation) for one in splits)
    )
    nameless = sum(not item.vessel and item.label not in recipe.data.no_vessel for item in catalogue.recordings)
    count = len({item.unit for item, _ in tested})
    kind: str = by
    if by == "window":
        title = "random windows"
        explanation = (
            f"Neighbouring seconds of the same {count} vessels or groups are on both sides, "
            "so this score says nothing about a new vessel."
        )
    elif shared:
        title = {"recording": "unseen recordings", "given": "the data set's own split"}.get(by, "held-out vessels")
        explanation = _overstated(len(shared), count)
    elif nameless:
        kind, title = "group" if by == "vessel" else by, "held-out groups of recordings"
        explanation = (
            f"The test rests on {count} groups. {nameless} of {len(catalogue.recordings)} recordings name no vessel, "
            "so a vessel may be on both sides, and the score may overstate what a new one will get."
        )
    else:
        title = "unseen vessels"
        explanation = f"The test rests on {count} vessels and background groups, none of which was learnt from."
    if not shared and _lacks_files(learnt):
        explanation += f" {_FILES_UNCHECKED}"
    return EvaluationProtocol(kind, title, explanation, by == "window" or bool(shared), *_support(tested), simulated)


def protocol_for_other_set(tested: Scanned, learnt: Collection[str] | None, *, simulated: bool) -> EvaluationProtocol:
    """For a model that is scored on a data set of its own."""
    shared, count = _learnt_units(tested, learnt or ()), len({item.unit for item, _ in tested})
    checked = "No audio, no file and no vessel's name is one that the model learnt from."
    if learnt and _lacks_files(learnt):
        checked = f"No whole recording and no vessel's name is one that the model learnt from. {_FILES_UNCHECKED}"
    if learnt is None:
        checked = "The model learnt from too many recordings to list, so an overlap with them was not looked for."
    explanation = (
        _overstated(len(shared), count) if shared else f"The test rests on {count} vessels or groups. {checked}"
    )
    return EvaluationProtocol("other set", "another data set", explanation, bool(shared), *_support(tested), simulated)


def _lacks_files(learnt: Collection[str]) -> bool:
    return bool(learnt) and LISTS_FILES not in learnt


def _learnt_units(tested: Scanned, learnt: Collection[str]) -> set[str]:
    known = set(learnt)
    return {item.unit for item, audio in tested if known and was_heard(item, audio, known)}


def _overstated(shared: int, count: int) -> str:
    return (
        f"{shared} of the {count} vessels or groups tested were also learnt from, "
        "so this score overstates what a new vessel will get."
    )


def _support(tested: Scanned) -> tuple[bool, dict[str, int]]:
    groups = {label: summary.groups for label, summary in summarise(tested).items()}
    return min(groups.values(), default=0) < ENOUGH_VESSELS, groups
