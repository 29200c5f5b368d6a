"""The one exception that users are meant to see."""


class UatrError(Exception):
    """Bad input or a stage run too early: what went wrong, and what to do about it."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.cause}\n{self.remedy}".rstrip()
