"""survey.html, made from the tables in an output folder. Its libraries are imported only when it is written."""

from pathlib import Path

from uatr.survey.report.about import About

__all__ = ["REPORT", "SHIPS_TABLE", "About", "write_report"]

REPORT = "survey.html"
SHIPS_TABLE = "ais_ships.csv"


def write_report(folder: Path, about: About) -> Path:
    """Write `REPORT` into `folder` from its hourly.csv, events.csv and, if there, levels.csv and `SHIPS_TABLE`.

    Raises `ModuleNotFoundError`, having written nothing, where the `report` extra is not installed.
    """
    from uatr.base.storage import write_text
    from uatr.survey.report.page import render

    write_text(folder / REPORT, render(folder, about))
    return folder / REPORT
