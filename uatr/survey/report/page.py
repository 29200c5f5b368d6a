"""The page."""

from pathlib import Path

from jinja2 import Template

from uatr.survey.report.about import About


def render(folder: Path, about: About) -> str:
    page = "<!doctype html><title>Survey</title><p>{{ about.model_name }}{% for one in about.skipped %}<p>{{ one }}{% endfor %}"  # noqa: E501
    return Template(page, autoescape=True).render(about=about)
