"""The files of a model's report, and how each is known to be ours."""

from pathlib import Path

from uatr.base.ownership import Output, head, json_with

FORMAT = 1
METRICS, REPORT = "metrics.json", "report.html"


def _is_report(path: Path) -> bool:
    start = head(path)
    return start.startswith(b"<!doctype html>") and b"default-src 'none'; img-src data:; style-src" in start


SCORES = {METRICS: Output(json_with("balanced_accuracy", "notes", version=FORMAT)), REPORT: Output(_is_report)}
