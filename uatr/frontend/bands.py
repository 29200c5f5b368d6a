"""How fast each channel's envelope is sampled, and which channels are computed together."""

import math
from typing import NamedTuple

import numpy as np

from uatr.frontend.erb import Hertz
from uatr.frontend.fft import fast_length

# An envelope is sampled at this rate, plus so many times its bandwidth `b`. A frame of a wide channel averages over
# more swings, so for the same error it needs fewer samples of each.
_BASE_RATE_HZ = 300
_RATE_PER_BANDWIDTH = 2.44
# A channel's slice of the spectrum reaches this many `b` each way, to where a gammatone is 40 dB down.
_REACH = 3.0
# Low channels are cheap, and their skirts hear the loudest neighbours, so their slices reach further than that.
_MIN_REACH_HZ = 550
# The calls for one more band cost as much as this many more samples in each hop.
_BAND_COST = 36
# Bands are made of parts of the bank. With 64 channels, a part is the four rows that the FFT transforms at once.
_PARTS = 16
_MOST_PARTS = 12


class Band(NamedTuple):
    """Neighbouring channels that share an envelope rate, and whose slices start at even steps."""

    channels: slice
    per_hop: int
    """Envelope samples. A slice has twice as many bins as its envelope has samples in a block."""
    first_bin: int
    step_bins: int


def plan_bands(centres_hz: Hertz, bandwidths_hz: Hertz, rate_hz: int, hop_samples: int, hops: int) -> list[Band]:
    """The cheapest bands that give every channel its rate and its reach, in blocks of `hops`."""
    bin_hz, bins = rate_hz / (hops * hop_samples), hops * hop_samples // 2 + 1
    centres, reaches = centres_hz / bin_hz, np.maximum(_REACH * bandwidths_hz, _MIN_REACH_HZ) / bin_hz
    lowest, highest = (centres - reaches).clip(0), np.minimum(centres + reaches, bins - len(centres))
    samples = np.maximum((_BASE_RATE_HZ + _RATE_PER_BANDWIDTH * bandwidths_hz) / bin_hz, (highest - lowest) / 2)

    def band(own: slice) -> Band:
        places, pairs = np.arange(own.stop - own.start), math.ceil(samples[own].max() / hops / 2)
        while True:
            # Even, so that a frame of two and a half hops is a whole number of samples.
            pairs = fast_length(pairs, largest_factor=7)
            width = 4 * pairs * hops
            first, last = (int(max(0, min(centres[n] - width / 2, bins - width))) for n in (own.start, own.stop - 1))
            step = (last - first) // max(1, len(places) - 1)
            starts = first + step * places
            if ((starts <= lowest[own]) & (starts + width >= highest[own])).all():
                return Band(own, 2 * pairs, first, step)
            pairs += 1

    def cost(bands: list[Band]) -> int:
        return sum(_BAND_COST + per_hop * (own.stop - own.start) for own, per_hop, *_ in bands)

    edges = [*range(0, len(centres), max(2, len(centres) // _PARTS)), len(centres)]
    cheapest: dict[int, list[Band]] = {0: []}
    for place, stop in enumerate(edges[1:], 1):
        starts = edges[max(0, place - _MOST_PARTS) : place]
        cheapest[stop] = min(([*cheapest[start], band(slice(start, stop))] for start in starts), key=cost)
    return cheapest[len(centres)]
