"""What was heard during one passage, and the figures that sum it up."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from uatr.base.labels import VESSEL

# Past this many moments, neighbours are joined, so a ship that stays for weeks needs no more memory.
_MOST_MOMENTS = 2_048
_PEAK_SMOOTHING_S = 20.0
_PEAK_CANDIDATES = 256
_CANDIDATES_AT_ONCE = 16
TYPED_ABOVE = 0.5
"""A passage is given a type that is more likely right than wrong."""


class Moment(NamedTuple):
    """What a window says of the stretch of time that it stands for."""

    start_s: float
    end_s: float
    listened_s: float
    presence: float
    band_db: float
    power: float
    loudest_power: float
    is_heard: bool
    """Whether the vessel was clearly there. A passage is trimmed to begin and end with such a moment."""
    types: tuple[float, ...]
    """Each type's probability, given that there is a vessel."""


@dataclass(frozen=True)
class Passage:
    start_s: float
    end_s: float
    label: str
    """A type, or `vessel` where no type is more likely right than wrong."""
    confidence: float
    """The type's pooled probability, or for `vessel` the presence."""
    presence: float
    """Its mean, with the loud part counting most."""
    level_db: float
    """The RMS of the whole passage. All three levels are broadband, and relative to full scale."""
    peak_s: float
    peak_db: float
    """Of the loudest window near the peak."""
    sel_db: float
    """The sound exposure level of the time listened, re one second."""
    listened_s: float
    """Less than from start to end, where the recorder paused or windows were far apart."""


def thinned(moments: list[Moment]) -> list[Moment]:
    """The same moments, or half as many if they are too many."""
    if len(moments) < _MOST_MOMENTS:
        return moments
    # Only those that are still short are joined, so that the oldest part does not become ever coarser.
    longest_s = 4 * (moments[-1].end_s - moments[0].start_s) / _MOST_MOMENTS
    kept = [moments[0]]
    for moment in moments[1:]:
        if moment.end_s - kept[-1].start_s <= longest_s:
            kept[-1] = _joined(kept[-1], moment)
        else:
            kept.append(moment)
    return kept


def _joined(first: Moment, second: Moment) -> Moment:
    listened_s = first.listened_s + second.listened_s

    def mean(one: float, other: float) -> float:
        return (one * first.listened_s + other * second.listened_s) / listened_s

    return Moment(
        start_s=first.start_s,
        end_s=second.end_s,
        listened_s=listened_s,
        presence=mean(first.presence, second.presence),
        band_db=mean(first.band_db, second.band_db),
        power=mean(first.power, second.power),
        loudest_power=max(first.loudest_power, second.loudest_power),
        is_heard=first.is_heard or second.is_heard,
        types=tuple(map(mean, first.types, second.types)),
    )


def summarise(
    moments: list[Moment],
    type_names: list[str],
    temperature: float = 1.0,
    choose_label: Callable[[str], str] | None = None,
) -> Passage:
    """`choose_label` is given the label that leads, and may hold to another, whose probability is then given."""
    start_s, end_s, listened_s, presence, band_db, power, loudest = np.array([one[:7] for one in moments]).T
    # By presence too, so that a whale's call in the middle of a passage is not its loud part.
    strength = presence**2 * 10 ** ((band_db - band_db.max()) / 10) + 1e-12
    weights = listened_s * strength / (listened_s @ strength)
    mean_presence = float(weights @ presence)
    pooled = tempered(weights @ np.array([one.types for one in moments]), temperature)
    has_type = len(pooled) > 0 and pooled.max() > TYPED_ABOVE
    leader = type_names[pooled.argmax()] if has_type else VESSEL
    label = choose_label(leader) if choose_label else leader

    middle_s = (start_s + end_s) / 2
    peak_s = _peak_s(middle_s, listened_s, strength)
    distance_s = np.abs(middle_s - peak_s)
    energy = float(listened_s @ power)
    return Passage(
        start_s=round(moments[0].start_s, 3),
        end_s=round(moments[-1].end_s, 3),
        label=label,
        confidence=float(pooled[type_names.index(label)]) if label in type_names else mean_presence,
        presence=mean_presence,
        level_db=_decibels(energy / listened_s.sum()),
        peak_s=round(peak_s, 3),
        peak_db=_decibels(loudest[distance_s <= distance_s.min() + _PEAK_SMOOTHING_S].max()),
        sel_db=_decibels(energy),
        listened_s=round(float(listened_s.sum()), 3),
    )


def tempered(probabilities: np.ndarray, temperature: float | np.ndarray) -> np.ndarray:
    """Probabilities along the last axis, made surer by a temperature under 1 and less sure by one over it."""
    powers = np.asarray(probabilities, float) ** (1 / temperature)
    return np.asarray(powers / np.maximum(powers.sum(axis=-1, keepdims=True), 1e-300))


def _peak_s(middle_s: np.ndarray, listened_s: np.ndarray, strength: np.ndarray) -> float:
    """When the smoothed strength is greatest. The mean is of what was listened to, so a pause is not a dip."""
    candidates_s = middle_s[np.argsort(-strength, kind="stable")[:_PEAK_CANDIDATES]]
    means = []
    # A few at a time, since all at once would take 8 MB for a long passage.
    for first in range(0, len(candidates_s), _CANDIDATES_AT_ONCE):
        apart = (middle_s - candidates_s[first : first + _CANDIDATES_AT_ONCE, None]) / _PEAK_SMOOTHING_S
        kernel = listened_s * np.exp(np.maximum(-0.5 * apart**2, -50))
        means.append(kernel @ strength / kernel.sum(axis=1))
    return float(candidates_s[np.argmax(np.concatenate(means))])


def _decibels(power: float) -> float:
    return 10 * math.log10(max(power, 1e-20))
