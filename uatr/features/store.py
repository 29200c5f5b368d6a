"""Labelled recordings with their stored features, read one window at a time."""

import os
from pathlib import Path

import numpy as np

from uatr.datasets.catalogue import Catalogue
from uatr.datasets.recordings import Recording
from uatr.features.shards import RECORD_BLOCKS, Stored
from uatr.frontend.filterbank import Streams
from uatr.frontend.settings import FrontEnd
from uatr.frontend.stream import frames_per_row
from uatr.frontend.windows import window_rows


class FeatureStore(Catalogue):
    def __init__(self, folder: Path, settings: FrontEnd, recordings: list[Recording], stored: list[Stored]) -> None:
        super().__init__(settings, recordings, [one.audio for one in stored], [one.frames for one in stored])
        self.folder, self.stored = folder, stored

    def only(self, numbers: list[int]) -> "FeatureStore":
        """A view of these recordings."""
        recordings = [self.recordings[number] for number in numbers]
        return FeatureStore(self.folder, self.settings, recordings, [self.stored[number] for number in numbers])

    def read(self, recording: int, start_frame: int) -> Streams:
        """The window that starts at `start_frame`. Only its own bytes are read."""
        stored, window = self.stored[recording], Streams()
        file = os.open(f"{self.folder}/{stored.shard}", os.O_RDONLY)
        try:
            for name, offsets in stored.offsets.items():
                first, end = window_rows(name, start_frame, self.settings)
                record_rows = RECORD_BLOCKS * self.settings.block_frames // frames_per_row(name, self.settings)
                rows = window[name] = np.empty((end - first, stored.widths[name]), "<f4")
                for record in range(first // record_rows, (end - 1) // record_rows + 1):
                    low, high = max(first, record * record_rows), min(end, (record + 1) * record_rows)
                    place = offsets[record] + low % record_rows * rows.strides[0]
                    os.preadv(file, [rows[low - first : high - first].data], place)
        finally:
            os.close(file)
        return window
