"""Training, validation and test sides that share no vessel, unless the recipe asks for less."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from uatr.data.recordings import SIDES
from uatr.data.review import some
from uatr.data.settings import SplitKind, SplitSettings
from uatr.data.store import FeatureStore, Piece
from uatr.errors import UatrError

Unit = list[Piece]
"""Audio that goes to one side as a whole."""


@dataclass
class Split:
    train: list[Piece]
    validation: list[Piece]
    test: list[Piece]
    notes: list[str] = field(default_factory=list)


def units_of(store: FeatureStore, by: SplitKind) -> list[Unit]:
    if by == "window":
        firsts = {
            stored.audio.digest: piece for piece, stored in reversed([*zip(store.whole(), store.stored, strict=True)])
        }
        return [[window] for window in store.windows(sorted(firsts.values()))]
    joined = DisjointSet(range(len(store.recordings)))
    first_with: dict[Hashable, int] = {}
    reach: dict[str, tuple[float, int]] = {}
    for number, item in sorted(enumerate(store.recordings), key=lambda pair: pair[1].spans[0][:2]):
        path, start_s, end_s = item.spans[0]
        ties = {"audio": store.stored[number].audio.digest}
        if by == "vessel":
            ties |= {"vessel": item.vessel, "group": item.group}
        elif by == "recording":
            ties["file"] = path
        for tie in ties.items():
            if tie[1]:
                joined.merge(number, first_with.setdefault(tie, number))
        # Stretches of one file that overlap hold the same audio, too.
        reached_s, by_number = reach.get(path, (0.0, number))
        if start_s < reached_s:
            joined.merge(number, by_number)
        reach[path] = max((reached_s, by_number), (np.inf if end_s is None else end_s, number))
    whole = store.whole()
    return sorted([whole[number] for number in sorted(members)] for members in joined.subsets())


def make_split(store: FeatureStore, settings: SplitSettings) -> Split:
    """About the recipe's shares, with every class on every side that it has vessels enough for."""
    units, random = units_of(store, settings.by), np.random.default_rng(settings.seed)
    if settings.by == "given":
        return _given(store, units, settings, random)
    # A class of two units is tested, which matters more than validating it on a vessel of its own.
    rest, test = _set_aside(store, units, settings.test, random)
    split = _with_validation(store, rest, _pieces(test), settings, random)
    if untested := sorted(set(store.labels) - {store.recordings[piece.recording].label for piece in split.test}):
        split.notes.append(
            f"Not tested, for want of a second vessel or group: {', '.join(untested)}. The scores leave them out."
        )
    return split


def make_folds(store: FeatureStore, settings: SplitSettings, count: int) -> list[Split]:
    """Splits whose test sides cover everything once. Each validates within its own training side."""
    from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

    if settings.by == "given":
        raise UatrError("A given split has no folds.", 'Cross-validate with by = "vessel" in the recipe.')
    units = units_of(store, settings.by)
    windows = sorted((window, number) for number, unit in enumerate(units) for window in store.windows(unit))
    classes = store.classes(window for window, _ in windows)
    owners = np.array([number for _, number in windows])
    most = min(len(units), np.bincount(classes).max())
    if not 2 <= count <= most:
        raise UatrError(f"This data cannot make {count} folds.", f"Ask for 2 to {most}, or add vessels.")
    if settings.by == "window":
        folds = StratifiedKFold(count, shuffle=True, random_state=settings.seed).split(classes, classes)
    else:
        folds = StratifiedGroupKFold(count, shuffle=True, random_state=settings.seed).split(classes, classes, owners)
    with warnings.catch_warnings(action="ignore"):  # about a class with fewer windows than there are folds
        test_sides = [tested for _, tested in folds]
    splits = []
    for fold, tested in enumerate(test_sides):
        held = set(owners[tested])
        rest = [unit for number, unit in enumerate(units) if number not in held]
        test = _pieces([units[number] for number in held])
        if test:
            splits.append(_with_validation(store, rest, test, settings, np.random.default_rng([settings.seed, fold])))
    return splits


def _given(store: FeatureStore, units: list[Unit], settings: SplitSettings, random: np.random.Generator) -> Split:
    if unplaced := [item.name for item in store.recordings if not item.side]:
        raise UatrError(
            f"The data set gives no split for {some(unplaced)}.", 'Set by = "vessel" under [split] in the recipe.'
        )
    sides: dict[str, list[Unit]] = {side: [] for side in SIDES}
    for unit in units:  # copies of one recording all go to the earliest side that has one
        sides[min((store.recordings[piece.recording].side for piece in unit), key=SIDES.index)].append(unit)
    if not sides["train"]:
        raise UatrError("The data set's own split has nothing to train on.", "Mark some recordings as train.")
    if sides["validation"]:
        return Split(_pieces(sides["train"]), _pieces(sides["validation"]), _pieces(sides["test"]))
    training = set(_pieces(sides["train"]))
    by_vessel = [kept for unit in units_of(store, "vessel") if (kept := [p for p in unit if p in training])]
    return _with_validation(store, by_vessel, _pieces(sides["test"]), settings, random)


def _with_validation(
    store: FeatureStore, units: list[Unit], test: list[Piece], settings: SplitSettings, random: np.random.Generator
) -> Split:
    kept, held = _set_aside(store, units, settings.validation / (1 - settings.test), random)
    split = Split(_pieces(kept), _pieces(held), test)
    step = store.settings.step_frames(store.settings.window_s)
    borrowed = []
    for missing in sorted(set(store.classes(split.train)) - set(store.classes(split.validation))):
        own = [piece for piece, found in zip(split.train, store.classes(split.train), strict=True) if found == missing]
        longest = max(own, key=lambda piece: piece.end - piece.start)
        windows = len(store.windows([longest]))
        if windows == 1 == len(own):
            continue
        cut = longest.start + (windows - max(1, windows // 5)) * step
        split.train.remove(longest)
        split.train += [longest._replace(end=cut)] if windows > 1 else []
        split.validation.append(longest._replace(start=cut))
        borrowed.append(store.labels[missing])
    if borrowed:
        split.notes.append(
            f"Too few vessels to validate on others than those trained on: {', '.join(borrowed)}. The end of a "
            "training recording is used instead, so validation scores flatter. The test side is not affected."
        )
    if not split.validation:
        raise UatrError("There is too little audio to validate on.", "Give each class at least two windows.")
    return split


def _set_aside(
    store: FeatureStore, units: list[Unit], share: float, random: np.random.Generator
) -> tuple[list[Unit], list[Unit]]:
    """Part `units` into the rest and about `share` of each class, never taking a class's last unit."""
    sizes: list[Counter[str]] = [Counter() for _ in units]
    holders: dict[str, list[int]] = defaultdict(list)
    for number in random.permutation(len(units)):
        for piece in units[number]:
            sizes[number][store.recordings[piece.recording].label] += piece.end - piece.start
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
