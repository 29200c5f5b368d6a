"""Progress on standard error."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress_bar(name: str, total: int, items: Iterable[Any] | None = None, **options: Any) -> Any:
    """A bar on a terminal. In a log, nothing for short work and then a line every half minute."""
    pace = {"delay": 0.5} if sys.stderr.isatty() else {"delay": 30, "mininterval": 30, "maxinterval": 60, "ncols": 0}
    return tqdm(items, name, total, **pace, **options)
