"""Deciding what must stay together where the data set does not say."""

from collections import defaultdict
from collections.abc import Collection
from datetime import UTC, datetime

from uatr.audio.times import date_files
from uatr.datasets.dates import one_spelling
from uatr.datasets.recordings import Recording

# Two recordings of one class this close in time are taken to be one passage.
SESSION_GAP_S = 30 * 60
# Within one file a passage is marked by the person who labelled it, so a shorter pause separates two.
SELECTION_GAP_S = 10 * 60


def with_units(recordings: list[Recording], no_vessel: Collection[str]) -> list[Recording]:
    """Give a `group` to each recording that has neither a group nor a vessel.

    Background is grouped by day, and anything else by being adjacent in time. What has no time stands alone.
    """
    groups = one_spelling(item.group for item in recordings if not item.group.isdecimal() or len(item.group) == 8)
    recordings = [item._replace(group=groups.get(item.group, item.group)) for item in recordings]
    paths = {number: item.spans[0].path for number, item in enumerate(recordings) if not item.unit}
    times = date_files(sorted(set(paths.values())), UTC)
    stamps = {number: times[path].start_unix_s for number, path in paths.items()}
    days = {
        number: recordings[number].day or (datetime.fromtimestamp(stamp, UTC).date().isoformat() if stamp else "")
        for number, stamp in stamps.items()
    }
    spellings = one_spelling(days.values())
    grouped = list(recordings)
    timelines: dict[tuple[str, str], list[tuple[float, int]]] = defaultdict(list)
    for number, stamp in stamps.items():
        item, day = recordings[number], spellings[days[number]]
        span = item.spans[0]
        if day and (item.label in no_vessel or not stamp):
            grouped[number] = item._replace(group=f"{item.label} on {day}")
        elif stamp:  # files that have a time share one timeline
            timelines[item.label, ""].append((stamp + span.start_s, number))
        else:
            timelines[item.label, span.path].append((span.start_s, number))

    for (label, path), members in timelines.items():
        group, reach_s = "", -float("inf")
        for begin_s, number in sorted(members):
            item = recordings[number]
            if begin_s > reach_s:
                group = f"{label} from {item.name}"
            grouped[number] = item._replace(group=group)
            if len(members) > 1:
                gap_s = SELECTION_GAP_S if path else SESSION_GAP_S
                reach_s = max(reach_s, begin_s + sum(span.length_s() for span in item.spans) + gap_s)
    return grouped
