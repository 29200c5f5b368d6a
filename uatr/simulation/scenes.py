"""Whole soundscapes, as wide in kind as we can make them. The built-in model learns from these."""

import numpy as np

from uatr.base.arrays import Floats
from uatr.simulation import animals, industry, vessels, weather
from uatr.simulation.propagation import propagated, reverberated
from uatr.simulation.recorders import hum, recorded
from uatr.simulation.signals import Random, Source, filtered, gain, hump, normalised

# Each with the chance that it is heard, and the range of its level in dB over the wind's.
_SEA: dict[Source, tuple[float, float, float]] = {
    weather.wind: (0.6, -25, 3),
    weather.rain: (0.15, -10, 15),
    weather.shrimp: (0.4, -15, 15),
    weather.lapping: (0.2, -8, 15),
    weather.surf: (0.1, -8, 12),
    animals.chorus: (0.15, -8, 15),
}
# Each with its share of the sounds that come from one place.
_OTHER_SOUNDS: dict[Source, float] = {
    animals.calls: 0.3,
    animals.distant_singers: 0.07,
    animals.moan: 0.15,
    animals.pulse_trains: 0.12,
    animals.knocks: 0.1,
    weather.surf: 0.07,
    industry.blows: 0.1,
    industry.pings: 0.04,
    industry.mooring: 0.05,
}
_VESSEL_KINDS = (vessels.SHIP, vessels.WORKBOAT, vessels.WORKBOAT, vessels.SMALL_CRAFT)
_VESSEL_OVER_SEA_DB = (-3, 22)
_PLAIN_SHARE = 0.12
# Few real seas are free of far shipping, and a trace of it is not a vessel that is there.
_FAR_SHIPPING_SHARE = 0.3
_FAR_SHIPPING_DB = (-24, -11)


def sea(random: Random, count: int) -> Floats:
    """Wind and whatever else comes from all around, at an RMS of 1."""
    sound = normalised(weather.wind(random, count))
    for source, (chance, low_db, high_db) in _SEA.items():
        if random.random() < chance:
            sound += normalised(source(random, count)) * gain(random.uniform(low_db, high_db))
    return normalised(sound)


def other_sound(random: Random, count: int) -> Floats:
    """An animal, a blow or a ping, as it arrives, at an RMS of 1."""
    sources = list(_OTHER_SOUNDS)
    source = sources[random.choice(len(sources), p=list(_OTHER_SOUNDS.values()))]
    sound = propagated(random, source(random, count))
    return reverberated(random, sound) if random.random() < 0.6 else sound


def vessel(random: Random, count: int) -> Floats:
    """A vessel of any size at any range, as it arrives, at an RMS of 1."""
    kind = _VESSEL_KINDS[random.integers(len(_VESSEL_KINDS))]
    sound = propagated(random, vessels.radiated(kind, random, random, count))
    return reverberated(random, sound) if random.random() < 0.25 else sound


def soundscape(random: Random, count: int, *, with_vessel: bool) -> Floats:
    """What some hydrophone in some sea records, at an RMS of 1."""
    if not with_vessel and random.random() < _PLAIN_SHARE:
        return _bare_sensor(random, count)
    sound = sea(random, count)
    sea_rms = _audible_rms(sound)
    for _ in range(random.choice(3, p=[0.6, 0.35, 0.05] if with_vessel else [0.3, 0.5, 0.2])):
        sound += other_sound(random, count) * gain(random.uniform(-12, 22))
    if with_vessel:
        sound = _by_audible_level(sound)
        sound += _by_audible_level(vessel(random, count)) * gain(random.uniform(*_VESSEL_OVER_SEA_DB))
        if random.random() < 0.2:  # a loud call or snap does not hide a vessel that is heard between them
            sound = normalised(sound) + other_sound(random, count) * gain(random.uniform(-15, 3))
    elif random.random() < _FAR_SHIPPING_SHARE:
        sound += _by_audible_level(vessel(random, count)) * (sea_rms * gain(random.uniform(*_FAR_SHIPPING_DB)))
    sound = normalised(sound)
    if random.random() < 0.35:
        sound += normalised(weather.flow(random, count)) * gain(random.uniform(-10, 18))
    return recorded(random, sound)


def _bare_sensor(random: Random, count: int) -> Floats:
    noise = weather.plain_noise(random, count)
    if random.random() < 0.3:
        noise += hum(random, count) * gain(random.uniform(-15, 40))
    return normalised(noise)


def _audible_rms(sound: Floats) -> np.float32:
    """From about 60 Hz up, so that infrasound does not count."""
    return np.float32(filtered(sound, hump(len(sound), 60, fall=0, rise=2)).std() + 1e-9)


def _by_audible_level(sound: Floats) -> Floats:
    return sound / _audible_rms(sound)
