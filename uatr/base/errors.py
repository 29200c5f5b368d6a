"""How users are told of bad input."""

import logging

log = logging.getLogger(__name__)
_NAMED = 20


class UatrError(Exception):
    """Bad input or a stage run too early: what went wrong, and what to do about it."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.cause}\n{self.remedy}".rstrip()


def log_skipped(causes: list[str], listed_in: object) -> None:
    """Name the files that a command passed over, or the first of many."""
    for cause in causes[:_NAMED]:
        log.warning("Skipped: %s", cause)
    if len(causes) > _NAMED:
        log.warning("Skipped %d more. %s lists them all.", len(causes) - _NAMED, listed_in)
