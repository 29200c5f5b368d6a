"""What a data set holds, and what in it would spoil a result."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from uatr.base.text import table
from uatr.datasets.facts import AudioFacts
from uatr.datasets.recordings import Recording
from uatr.datasets.settings import DataRecipe

CLIPPED_SHARE = 0.001
ENOUGH_VESSELS = 10
"""Below this many vessels in a class, one split's score is mostly the luck of the draw."""

Scanned = list[tuple[Recording, AudioFacts]]


@dataclass(frozen=True)
class ClassSummary:
    recordings: int
    groups: int
    vessels: int
    seconds: float


def summarise(scanned: Scanned) -> dict[str, ClassSummary]:
    by_class: dict[str, Scanned] = defaultdict(list)
    for item, facts in scanned:
        by_class[item.label].append((item, facts))
    return {
        label: ClassSummary(
            len(members),
            len({item.unit for item, _ in members}),
            len({item.vessel for item, _ in members} - {""}),
            round(sum(facts.seconds for _, facts in members), 3),
        )
        for label, members in sorted(by_class.items())
    }


def summary_table(classes: dict[str, ClassSummary]) -> str:
    rows = [
        [label, one.recordings, one.vessels, one.groups, f"{one.seconds / 3600:.2f}"] for label, one in classes.items()
    ]
    return table(["class", "recordings", "vessels", "groups", "hours"], rows)


def some(names: Iterable[str]) -> str:
    """The first few of `names`, and how many more there are."""
    listed = list(names)
    return ", ".join(listed[:3]) + (f" and {len(listed) - 3} more" if len(listed) > 3 else "")


def has_no_vessels(labels: Iterable[str], recipe: DataRecipe) -> bool:
    """Such a data set teaches presence what to ignore, and no types."""
    return set(labels) <= set(recipe.data.no_vessel)


def warnings(scanned: Scanned, recipe: DataRecipe) -> Iterator[str]:
    classes, no_vessel = summarise(scanned), recipe.data.no_vessel
    yield from _repeats(scanned)
    if both := _with_several((item.unit, item.partition) for item, _ in scanned if item.partition):
        yield f"The data set's own split leaks: on more than one side are {some(both)}."
    if both := _with_several((item.vessel, item.label) for item, _ in scanned if item.vessel):
        yield f"Some vessels are in more than one class: {some(both)}."
    few = [f"{label} ({one.groups})" for label, one in classes.items() if one.groups < 3]
    if few and not has_no_vessels(classes, recipe):
        yield f"Too few vessels or groups to train, validate and test on different ones: {', '.join(few)}."
    if classes and not classes.keys() & set(no_vessel):
        yield (
            "No class means no vessel, so the scores will not show how often empty sea is taken for one. "
            "Add background recordings, or name their class under no_vessel in the recipe."
        )
    if nameless := [item.name for item, _ in scanned if not item.vessel and item.label not in no_vessel]:
        yield (
            f"{len(nameless)} recordings name no vessel ({some(nameless)}), so one vessel may be on both sides "
            "of a split. Name them with class/vessel/ folders or a manifest's vessel column."
        )
    if clipped := [item.name for item, facts in scanned if facts.clipped_share > CLIPPED_SHARE]:
        yield f"{len(clipped)} recordings are clipped in over {CLIPPED_SHARE:.1%} of their samples: {some(clipped)}."
    if slow := [item.name for item, facts in scanned if facts.rate_hz < recipe.min_sample_rate_hz]:
        yield (
            f"{len(slow)} recordings are sampled below the {recipe.min_sample_rate_hz} Hz that the model will accept "
            f"({some(slow)}). Lower min_sample_rate_hz in the recipe's [training] to serve that recorder."
        )
    yield from _telling_rates(scanned)


def _with_several(pairs: Iterable[tuple[str, str]]) -> list[str]:
    values = defaultdict(set)
    for key, value in pairs:
        values[key].add(value)
    return sorted(key for key, found in values.items() if len(found) > 1)


def _repeats(scanned: Scanned) -> Iterator[str]:
    copies = defaultdict(list)
    for item, facts in scanned:
        copies[facts.digest].append(item)
    repeated = [items for items in copies.values() if len(items) > 1]
    if repeated:
        pairs = (f"{items[0].name} = {items[1].name}" for items in repeated)
        yield f"The same audio occurs twice, and is kept on one side of any split: {some(pairs)}."
    if conflicting := [items[0].name for items in repeated if len({item.label for item in items}) > 1]:
        yield f"The same audio has two different labels: {some(conflicting)}."


def _telling_rates(scanned: Scanned) -> Iterator[str]:
    rates = defaultdict(set)
    for item, facts in scanned:
        rates[item.label].add(facts.rate_hz)
    for label, own in sorted(rates.items()):
        others = set().union(*(found for other, found in rates.items() if other != label))
        if others and not own & others:
            yield (
                f"The sample rate gives the class away: only {label} is sampled at "
                f"{', '.join(map(str, sorted(own)))} Hz, so a model can learn the recorder instead of the vessel."
            )
