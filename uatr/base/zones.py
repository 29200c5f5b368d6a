"""Time zones as people write them."""

import re
from datetime import UTC, datetime, tzinfo


def zone_named(text: str) -> tzinfo:
    """Raises `ValueError` unless `text` is a name such as Europe/Madrid, or an offset such as UTC+2."""
    from zoneinfo import ZoneInfo

    try:
        if offset := re.fullmatch(r"(?:UTC|GMT)? ?([+-])(\d\d?):?(\d\d)?", text, re.IGNORECASE):
            return datetime.strptime(f"{offset[1]}{offset[2]:0>2}{offset[3] or '00'}", "%z").tzinfo or UTC
        return UTC if text.upper() in ("UTC", "Z") else ZoneInfo(text)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{text} is not a time zone: write Europe/Madrid or UTC+2") from None
