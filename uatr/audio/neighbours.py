"""What a file's neighbours say about its name: which numbers are counters, and which hour is meant in autumn."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

Item = TypeVar("Item")
TIME = "\0"
"""Stands where the time was in a name."""
NUMBER = re.compile(r"([0-9]+)")


@dataclass(slots=True)
class Dated:
    path: str
    folder: str
    """Without the folders that only sort by date."""
    clock: datetime
    zone: tzinfo
    parts: list[str]
    """The rest of the name: text at the even places, and numbers at the odd ones."""
    repeated: bool
    doubt: str
    counter: int | None = None

    def recorder(self) -> str:
        before, _, after = "".join(self.parts).partition(TIME)
        return "_".join(filter(None, (before.strip("_-. "), after.strip("_-. "))))


def grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> Iterable[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups.values()


def drop_running_numbers(files: list[Dated]) -> None:
    """Take counters and milliseconds out of the names, and leave serial numbers and channels in."""
    for alike in grouped(files, lambda file: (file.folder, *file.parts[::2])):
        # From the end, so that milliseconds are gone before a counter in front of the time is judged.
        for place in reversed(range(1, len(alike[0].parts), 2)):
            _drop_if_running(alike, place)


def _drop_if_running(alike: list[Dated], place: int) -> None:
    lead, trail = alike[0].parts[place - 1], alike[0].parts[place + 1]
    follows_time = lead[-2:] in (f"{TIME}_", f"{TIME}-") and not trail[:1].isalpha()
    for files in grouped(alike, lambda file: (*file.parts[1:place:2], *file.parts[place + 2 :: 2])):
        may_be_milliseconds = follows_time and all(len(file.parts[place]) == 3 for file in files)
        if len(files) == 1 and not may_be_milliseconds:
            continue
        # In the repeated hour the clock does not give the order.
        files.sort(key=lambda file: (_hour(file) if file.repeated else file.clock, int(file.parts[place])))
        texts = [file.parts[place] for file in files]
        if any(a.clock == b.clock and a.parts != b.parts and not a.repeated for a, b in pairwise(files)):
            continue  # two at once are two channels or recorders
        distinct = [text for text, following in pairwise([*texts, ""]) if text != following]
        if _is_counter(distinct, len({file.clock for file in files}), lead, follows_time=follows_time):
            for file in files:
                file.counter, file.parts[place] = int(file.parts[place]), ""
        elif may_be_milliseconds and not _take_turns(texts):
            for file in files:
                file.clock += timedelta(milliseconds=int(file.parts[place]))
                file.parts[place] = ""


def _hour(file: Dated) -> datetime:
    return file.clock.replace(minute=0, second=0, microsecond=0)


def _is_counter(texts: list[str], times: int, lead: str, *, follows_time: bool) -> bool:
    """`texts` are in the order of time, and a counter has a new one for each of the `times`."""
    if len(texts) < max(2, times):
        return False
    steps = [int(later) - int(earlier) for earlier, later in pairwise(texts)]
    by_ones = steps.count(1) >= 0.85 * len(steps)
    is_padded = len(texts[0]) >= 3 and texts[0].startswith("0")
    if lead[-1:].isalpha():  # rec0007 counts, but ST1, ST2 and ST3 are recorders
        return by_ones and len(texts) > (2 if is_padded else 9)
    if follows_time and len(texts[0]) == 3:  # milliseconds seldom rise by ones, even with some files missing
        return by_ones or (min(steps) > 0 and steps.count(1) >= len(steps) / 2)
    if is_padded:
        return by_ones or (len(steps) > 1 and min(steps) > 0)
    return by_ones and (len(texts) > 2 or (follows_time and len(texts[0]) < 3))


def _take_turns(texts: list[str]) -> bool:
    """Whether a few numbers come round in a fixed order, as those of recorders that started at different times do."""
    count = len(set(texts))
    return 1 < count <= len(texts) / 2 and texts[count:] == texts[:-count]


def settle_repeated_hour(files: list[Dated]) -> None:
    """In the order in which the files were written, the clock steps back once, and later files are the second hour."""
    repeated = (file for file in files if file.repeated)
    for night in grouped(repeated, lambda file: (file.folder, file.recorder(), file.clock.date())):
        order = {file.path: _modified_ns(file.path) if file.counter is None else file.counter for file in night}
        night.sort(key=lambda file: (order[file.path] or 0, file.clock))
        steps_back = [
            place
            for place, (earlier, later) in enumerate(pairwise(night), 1)
            if later.clock <= earlier.clock and not _is_copy(earlier, later)
        ]
        # Files that were converted later, beside their originals, also step back once.
        one_format = len({Path(file.path).suffix for file in night}) == 1
        by_counter = all(file.counter is not None for file in night)
        if len(steps_back) == 1 and None not in order.values() and (by_counter or one_format):
            for file in night[steps_back[0] :]:
                file.clock = file.clock.replace(fold=1)
        else:
            for file in night:
                file.doubt = "The clocks went back, so this time came twice, and the first was taken."


def _is_copy(one: Dated, other: Dated) -> bool:
    return Path(one.path).with_suffix("") == Path(other.path).with_suffix("")


def _modified_ns(path: str) -> int | None:
    try:
        return Path(path).stat().st_mtime_ns
    except OSError:
        return None
