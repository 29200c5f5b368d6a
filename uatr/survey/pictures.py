"""A picture of one recording's cochleagram, with its passages."""

import io
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uatr.audio.files import AudioFile
from uatr.base.arrays import Floats
from uatr.base.labels import RESERVED
from uatr.frontend.erb import centre_frequencies_hz
from uatr.frontend.filterbank import ENVELOPE
from uatr.frontend.inputs import compress
from uatr.frontend.settings import FrontEnd
from uatr.frontend.stream import FeatureStream
from uatr.runtime.model_file import ModelCard
from uatr.survey.drawing import colour, draw_cochleagram, new_figure, short
from uatr.survey.label_files import Selection

_COLUMNS = 1_200


class Picture(NamedTuple):
    path: Path
    title: str
    audio: str
    selections: list[Selection]


def draw(card: ModelCard, channel: int, picture: Picture) -> bytes:
    """The PNG file's content."""
    png = io.BytesIO()
    labels, settings = [*card.labels, *RESERVED], card.front_end
    with AudioFile(Path(picture.audio), channel=channel) as audio:
        image, seconds = compress(_sketch(audio, settings), 1_000), audio.seconds
    with new_figure(12, 4) as figure:
        top, bottom = figure.subplots(2, 1, sharex=True, height_ratios=(1, 9))
        drawn = draw_cochleagram(bottom, image, centre_frequencies_hz(settings), seconds)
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


def _sketch(audio: AudioFile, settings: FrontEnd) -> Floats:
    """An envelope of any length, averaged down to the width of a picture."""
    frames_per_column = round(audio.seconds * settings.frame_rate_hz) // _COLUMNS + 1
    sums, counts, frames = np.zeros((_COLUMNS, settings.channels), np.float32), np.zeros(_COLUMNS, np.float32), 0
    for part in FeatureStream(settings, audio.rate_hz).over(audio.blocks()):
        envelope = part[ENVELOPE]
        columns = np.minimum((frames + np.arange(len(envelope))) // frames_per_column, _COLUMNS - 1)
        used, starts, added = np.unique(columns, return_index=True, return_counts=True)
        sums[used] += np.add.reduceat(envelope, starts)
        counts[used] += added
        frames += len(envelope)
    width = max(1, int(np.count_nonzero(counts)))
    return (sums[:width] / np.maximum(counts[:width, None], 1)).astype(np.float32)
