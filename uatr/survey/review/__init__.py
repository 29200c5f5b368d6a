"""`uatr review`: a local page on which a person checks passages."""

from pathlib import Path

from uatr.base.errors import UatrError
from uatr.base.labels import SOURCES_TABLE
from uatr.live.outputs.log.damaged import damaged_logs
from uatr.live.outputs.log.table import FILE_NAME
from uatr.survey.cache import CACHE
from uatr.survey.review.archive_items import archive_items
from uatr.survey.review.items import in_order_of_doubt
from uatr.survey.review.log_items import log_items
from uatr.survey.review.session import Review


def open_review(folder: Path, channel: int | None = None) -> Review:
    """`folder` holds the output of `uatr analyze`, or a buoy's log."""
    is_analysis = (folder / CACHE).is_dir() or (folder / "raven" / SOURCES_TABLE).exists()
    if is_analysis and (folder / "events.csv").is_file() and (folder / "windows.csv").is_file():
        found = archive_items(folder, channel)
    elif (folder / FILE_NAME).is_file() or damaged_logs(folder / FILE_NAME):
        found = log_items(folder)
    else:
        raise UatrError(
            f"{folder} holds neither the output of `uatr analyze` nor a buoy's log.",
            "Name the folder that was given to `uatr analyze --output`, or to the runner's --log.",
        )
    if not (found.passages or found.undetected):
        raise UatrError(f"{folder} has no sound to check.", "Review another survey or log.")
    return Review(folder, in_order_of_doubt(found.passages, found.undetected), found.types)
