"""What a folder's name says about the recordings in it."""

import re

from uatr.audio.times import is_date_folder
from uatr.base.labels import tidy

_WRAPPERS = {"audio", "wav", "wavs", "flac", "mp3", "clips", "data", "recordings", "files", "raw", "processed"}
_MARK = r"[-_., ]*"
_HOLDS_DATE = re.compile(r"(?<!\d)(19|20)\d\d[-_.]?[01]\d[-_.]?[0-3]\d(?!\d)")
# The channels of one recorder hear the same passage, so these must not even tell groups apart.
_CHANNEL = re.compile(rf"(ch|chan|channel|hyd|hydrophone|mic|h){_MARK}(\d+|[a-z](?<=[-_. ].))|left|right|mono|stereo")
_SORTING = (
    "day|night|week|month|year|hour|date|site|station|stn|location|loc|mooring|buoy|deployment|deploy|depl|dep|"
    "recorder|rec|recording|soundtrap|audiomoth|amar|harp|card|sd|disk|drive|session|run|trial|take|batch|set|part|"
    "fold|folder|group|survey|cruise|trip|leg|campaign|pass|passage|event|transit"
)
_PLACES = (
    "harbou?r|port|bay|pier|dock|inshore|offshore|north|south|east|west|near|far|deep|shallow|"
    "spring|summer|autumn|fall|winter|morning|afternoon|evening|"
    "misc|others?|unsorted|mixed|various|extra|new folder"
)
_SORTS_FILES = re.compile(
    rf"\d{{1,6}}|[a-z]{{1,2}}{_MARK}\d{{1,4}}|q[1-4]{_MARK}\d+"
    rf"|({_SORTING}|{_PLACES})({_MARK}\d.*|[-_. ][a-z]{{1,2}}\d*)?|(site|stn|station)[a-z]\d*"
    r"|(.*[-_ ])?(site|station|deployment|mooring)([-_ \d].*)?"
)
_NUMBERED_VESSEL = re.compile(r"(vessel|ship|boat|v)[ _-]?\d{1,4}")
_CLASS = re.compile(
    r"(tug|tow|cargo|container|bulk|bulker|bulk carrier|tanker|passenger|ferry|ferrie|liner|cruise|ro-?ro|fishing|fish|"
    r"trawler|dredger|work|motor|speed|sail|sailing|yacht|pilot|pleasure|small|recreational|naval|military|barge|"
    r"research|supply|background|ambient|noise)[ _-]?(boat|ship|vessel|craft|noise)?s?"
)


def is_passed_over(folder: str) -> bool:
    """Whether it is a name such as `audio`, which says nothing."""
    return tidy(folder) in _WRAPPERS


def is_channel(folder: str) -> bool:
    return bool(_CHANNEL.fullmatch(tidy(folder)))


def is_numbered_vessel(folder: str) -> bool:
    return bool(_NUMBERED_VESSEL.fullmatch(tidy(folder)))


def sorts_files(folder: str) -> bool:
    """Whether it names a time, a place, a recorder or a bare number, and so is not known to be one vessel."""
    name = tidy(folder)
    if is_numbered_vessel(name):
        return False
    return is_date_folder(name) or bool(_HOLDS_DATE.search(name) or _SORTS_FILES.fullmatch(name))


def is_usual_class(folder: str) -> bool:
    return bool(_CLASS.fullmatch(tidy(folder)))
