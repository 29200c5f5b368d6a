"""A picture of one recording's cochleagram, with its passages."""

import io
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uatr.base.labels import RESERVED
from uatr.frontend.erb import centre_frequencies_hz
from uatr.frontend.inputs import compress
from uatr.runtime.model_file import ModelCard
from uatr.survey.cache import Cache
from uatr.survey.drawing import colour, draw_cochleagram, new_figure, short
from uatr.survey.label_files import Selection


class Picture(NamedTuple):
    path: Path
    title: str
    entry: Path
    selections: list[Selection]


def draw(card: ModelCard, picture: Picture) -> bytes:
    """The PNG file's content."""
    png = io.BytesIO()
    labels, settings = [*card.labels, *RESERVED], card.front_end
    image = compress(np.load(picture.entry.with_suffix(".npy")), 1_000)
    with new_figure(12, 4) as figure:
        top, bottom = figure.subplots(2, 1, sharex=True, height_ratios=(1, 9))
        drawn = draw_cochleagram(bottom, image, centre_frequencies_hz(settings), Cache.seconds(picture.entry))
        figure.colorbar(drawn, ax=bottom, label="Level (dB; the mean is 60)", pad=0.01)
        bars = {
            one.label: top.axvspan(one.start_s, one.end_s, color=colour(labels.index(one.label)))
            for one in picture.selections
        }
        caveat = " (simulated model)" if card.simulated else ""
        top.set_title(short(picture.title, 100) + caveat, loc="left")
        top.set_axis_off()
        figure.legend(bars.values(), map(short, bars), loc="outside lower center", ncols=8)
        figure.savefig(png, format="png", dpi=110)
    return png.getvalue()
