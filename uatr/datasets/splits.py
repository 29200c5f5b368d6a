"""Training, validation and test partitions that share no vessel, unless the recipe asks for less."""

import math
import warnings
from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from uatr.base.errors import UatrError
from uatr.datasets.catalogue import Catalogue, Piece
from uatr.datasets.checks import some
from uatr.datasets.recordings import PARTITIONS
from uatr.datasets.settings import SplitKind, SplitSettings

Unit = list[Piece]
"""Audio that goes to one partition as a whole."""


@dataclass
class Split:
    train: list[Piece]
    validation: list[Piece]
    test: list[Piece]
    notes: list[str] = field(default_factory=list)


def units_of(catalogue: Catalogue, by: SplitKind) -> list[Unit]:
    if by == "window":
        firsts: dict[str, Piece] = {}
        for piece, facts in zip(catalogue.whole(), catalogue.facts, strict=True):
            firsts.setdefault(facts.digest, piece)
        return [[window] for window in catalogue.windows(sorted(firsts.values()))]
    joined = DisjointSet(range(len(catalogue.recordings)))
    first_with: dict[Hashable, int] = {}
    for number, item in enumerate(catalogue.recordings):
        ties = [("audio", catalogue.facts[number].digest)]
        if by == "vessel":
            ties += [("vessel", item.vessel), ("group", item.group)]
        elif by == "recording":
            ties += [("file", span.path) for span in item.spans]
        for kind, value in ties:
            if value:
                joined.merge(number, first_with.setdefault((kind, value), number))
    # Stretches of one file that overlap hold the same audio, too.
    reach: dict[str, tuple[float, int]] = {}
    spans = [(span, number) for number, item in enumerate(catalogue.recordings) for span in item.spans]
    for span, number in sorted(spans, key=lambda pair: pair[0].start_s):
        reached_s, by_number = reach.get(span.path, (0.0, number))
        if span.start_s < reached_s:
            joined.merge(number, by_number)
        end_s = np.inf if span.end_s is None else span.end_s
        reach[span.path] = max((reached_s, by_number), (end_s, number))
    whole = catalogue.whole()
    return sorted([whole[number] for number in sorted(members)] for members in joined.subsets())


def make_split(catalogue: Catalogue, settings: SplitSettings) -> Split:
    """About the recipe's shares, with every class in every partition that it has vessels enough for."""
    units, random = units_of(catalogue, settings.by), np.random.default_rng(settings.seed)
    if settings.by == "given":
        return _given(catalogue, units, settings, random)
    # A class of two units is tested, which matters more than validating it on a vessel of its own.
    rest, test = _set_aside(catalogue, units, settings.test, random)
    split = _with_validation(catalogue, rest, _pieces(test), settings, random)
    if untested := sorted(
        set(catalogue.labels) - {catalogue.recordings[piece.recording].label for piece in split.test}
    ):
        split.notes.append(
            f"Not tested, for want of a second vessel or group: {', '.join(untested)}. The scores leave them out."
        )
    return split


def split_in_time(catalogue: Catalogue, settings: SplitSettings) -> Split:
    """For background alone. Each recording may hold a noise of its own, so each is learnt from, up to its end."""
    split = Split([], [], [], ["The held-out background is the end of each recording, so another day may differ."])
    for whole in catalogue.whole():
        starts = [window.start for window in catalogue.windows([whole])]
        tested, validated = (math.ceil(share * len(starts)) for share in (settings.test, settings.validation))
        if tested + validated >= len(starts):
            split.train.append(whole)
            continue
        validation_start, test_start = starts[-tested - validated], starts[-tested]
        split.train.append(whole._replace(end=validation_start))
        split.validation.append(whole._replace(start=validation_start, end=test_start))
        split.test.append(whole._replace(start=test_start))
    return split if split.test and settings.by != "given" else make_split(catalogue, settings)


def most_folds(catalogue: Catalogue, settings: SplitSettings) -> int:
    units = units_of(catalogue, settings.by)
    return min(len(units), int(np.bincount(catalogue.classes(catalogue.windows(_pieces(units)))).max()))


def make_folds(catalogue: Catalogue, settings: SplitSettings, count: int) -> list[Split]:
    """Splits whose test partitions cover everything once. Each validates within its own training partition."""
    from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

    if settings.by == "given":
        raise UatrError("A given split has no folds.", 'Cross-validate with by = "vessel" in the recipe.')
    units = units_of(catalogue, settings.by)
    windows = sorted((window, number) for number, unit in enumerate(units) for window in catalogue.windows(unit))
    classes = catalogue.classes(window for window, _ in windows)
    owners = np.array([number for _, number in windows])
    most = most_folds(catalogue, settings)
    if not 2 <= count <= most:
        raise UatrError(f"This data cannot make {count} folds.", f"Ask for 2 to {most}, or add vessels.")
    if settings.by == "window":
        folds = StratifiedKFold(count, shuffle=True, random_state=settings.seed).split(classes, classes)
    else:
        folds = StratifiedGroupKFold(count, shuffle=True, random_state=settings.seed).split(classes, classes, owners)
    with warnings.catch_warnings(action="ignore"):  # about a class with fewer windows than there are folds
        test_partitions = [tested for _, tested in folds]
    splits = []
    for fold, tested in enumerate(test_partitions):
        held = set(owners[tested])
        rest = [unit for number, unit in enumerate(units) if number not in held]
        test = _pieces([units[number] for number in held])
        if test:
            splits.append(
                _with_validation(catalogue, rest, test, settings, np.random.default_rng([settings.seed, fold]))
            )
    return splits


def _given(catalogue: Catalogue, units: list[Unit], settings: SplitSettings, random: np.random.Generator) -> Split:
    if unplaced := [item.name for item in catalogue.recordings if not item.partition]:
        raise UatrError(
            f"The data set gives no split for {some(unplaced)}.", 'Set by = "vessel" under [split] in the recipe.'
        )
    partitions: dict[str, list[Unit]] = {partition: [] for partition in PARTITIONS}
    for unit in units:  # copies of one recording all go to the earliest partition that has one
        named = {catalogue.recordings[piece.recording].partition for piece in unit}
        partitions[min(named, key=PARTITIONS.index)].append(unit)
    if not partitions["train"]:
        raise UatrError("The data set's own split has nothing to train on.", "Mark some recordings as train.")
    if partitions["validation"]:
        return Split(_pieces(partitions["train"]), _pieces(partitions["validation"]), _pieces(partitions["test"]))
    training = set(_pieces(partitions["train"]))
    by_vessel = [kept for unit in units_of(catalogue, "vessel") if (kept := [p for p in unit if p in training])]
    return _with_validation(catalogue, by_vessel, _pieces(partitions["test"]), settings, random)


def _with_validation(
    catalogue: Catalogue, units: list[Unit], test: list[Piece], settings: SplitSettings, random: np.random.Generator
) -> Split:
    kept, held = _set_aside(catalogue, units, settings.validation / (1 - settings.test), random)
    split = Split(_pieces(kept), _pieces(held), test)
    step = catalogue.settings.step_frames(catalogue.settings.window_s)
    borrowed = []
    for missing in sorted(set(catalogue.classes(split.train)) - set(catalogue.classes(split.validation))):
        own = [
            piece for piece, found in zip(split.train, catalogue.classes(split.train), strict=True) if found == missing
        ]
        longest = max(own, key=lambda piece: piece.end - piece.start)
        windows = len(catalogue.windows([longest]))
        if windows == 1 and len(own) == 1:
            continue
        cut = longest.start + (windows - max(1, windows // 5)) * step
        split.train.remove(longest)
        if windows > 1:
            split.train.append(longest._replace(end=cut))
        split.validation.append(longest._replace(start=cut))
        borrowed.append(catalogue.labels[missing])
    if borrowed:
        split.notes.append(
            f"Too few vessels to validate on others than those trained on: {', '.join(borrowed)}. The end of a "
            "training recording is used instead, so validation scores flatter. The test side is not affected."
        )
    if not split.validation:
        raise UatrError("There is too little audio to validate on.", "Give each class at least two windows.")
    return split


def _set_aside(
    catalogue: Catalogue, units: list[Unit], share: float, random: np.random.Generator
) -> tuple[list[Unit], list[Unit]]:
    """Divide `units` into the rest and about `share` of each class, never taking a class's last unit."""
    sizes: list[Counter[str]] = [Counter() for _ in units]
    holders: dict[str, list[int]] = defaultdict(list)
    for number in random.permutation(len(units)):
        for piece in units[number]:
            sizes[number][catalogue.recordings[piece.recording].label] += piece.end - piece.start
        for label in sizes[number]:
            holders[label].append(number)
    left = {label: len(numbers) for label, numbers in holders.items()}
    taken: Counter[str] = Counter()
    chosen = set()
    for label in sorted(holders, key=lambda label: (left[label], label)):
        target = share * sum(sizes[number][label] for number in holders[label])
        # A vessel that is most of its class is worth more in training, so such a one is the last resort.
        for number in sorted(holders[label], key=lambda number: sizes[number][label] > 3 * target):
            helps = not taken[label] or taken[label] + sizes[number][label] / 2 < target
            if helps and number not in chosen and all(left[other] > 1 for other in sizes[number]):
                chosen.add(number)
                taken += sizes[number]
                left.update({other: left[other] - 1 for other in sizes[number]})
    return [unit for number, unit in enumerate(units) if number not in chosen], [units[n] for n in sorted(chosen)]


def _pieces(units: list[Unit]) -> list[Piece]:
    return sorted(piece for unit in units for piece in unit)
