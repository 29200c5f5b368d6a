"""A result in sentences that need no knowledge of machine learning."""

from collections.abc import Collection
from typing import Any

import numpy as np

from uatr.base.text import percent
from uatr.evaluation.predictions import Predictions

_RESAMPLES = 1_000


def in_plain_words(found: Predictions, scores: dict[str, Any], no_vessel: Collection[str]) -> list[str]:
    """`scores` are those of `scores_at_both_levels`."""
    types = [label for label in found.labels if label not in no_vessel]
    tested = [label for label in types if label in scores["per_class"]]
    if len(types) < 2 or not tested:
        return [f"It labels {percent(scores['accuracy'])} of the windows rightly."]
    guessing = 1 / len(types)
    sentences = [
        f"It names the right type for {percent(scores['vessel_recall'])} of vessels' windows, with each type counting "
        f"the same. Guessing among the {len(types)} types would give {percent(guessing)}."
    ]
    if weak := [label for label in tested if _least_likely_recall(found, label) <= guessing]:
        named = ", ".join(f"{label} ({percent(scores['per_class'][label]['recall'])})" for label in weak)
        sentences.append(
            f"Not shown to be better than guessing: {named}. "
            "With other vessels, such a type could score no more than a guess. More vessels of a type help most."
        )
    if passages := scores["passage_labels"]:
        sentences.append(
            f"Of {passages['count']} recordings of vessels, each taken as a passage, {passages['right']} get the right "
            f"type, {passages['wrong']} a wrong one, and {passages['untyped']} are called only a vessel."
        )
    sentences.append(
        f"Its mean confidence in a window's label is {percent(scores['mean_confidence'])}, "
        f"and {percent(scores['accuracy'])} of those labels are right."
    )
    return sentences


def worst_class(found: Predictions, scores: dict[str, Any]) -> str | None:
    """The class that a good mean can hide. None if there is only one class, or no mistake."""
    recalls = {label: one["recall"] for label, one in scores["per_class"].items()}
    worst = min(recalls, key=recalls.__getitem__)
    if len(recalls) < 2 or recalls[worst] == 1:
        return None
    number = found.labels.index(worst)
    given = found.predicted[found.truth == number]
    mistakes = np.bincount(given[given != number])
    commonest = int(mistakes.argmax())
    fate = f"are called {found.labels[commonest]}" if commonest < len(found.labels) else "get none of the classes"
    return (
        f"The worst class is {worst}: {percent(recalls[worst])} of its windows get the right label, "
        f"and {percent(mistakes[commonest] / len(given))} {fate}."
    )


def _least_likely_recall(found: Predictions, label: str) -> float:
    """The recall that is exceeded in 19 of 20 redraws of the type's vessels."""
    own = found.only(found.truth == found.labels.index(label))
    right, tested = np.bincount(own.units, own.predicted == own.truth), np.bincount(own.units)
    draws = np.random.default_rng(0).integers(len(tested), size=(_RESAMPLES, min(len(tested), _RESAMPLES)))
    return float(np.quantile(right[draws].sum(axis=1) / tested[draws].sum(axis=1), 0.05))
