import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def without_code_blocks(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text(encoding="utf-8"))


def anchors(page):
    """GitHub's names for the headings: lower case, no punctuation, and a hyphen for each space."""
    headings = re.findall(r"(?m)^#+ (.+)", without_code_blocks(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(link, page):
    target = page.parent / unquote(link.path) if link.path else page
    if target.is_file() and target.suffix == ".md" and link.fragment:
        return link.fragment in anchors(target)
    return target.exists()


def broken_links(page):
    text = re.sub(r"`[^`]*`", "", without_code_blocks(page))
    links = map(urlsplit, re.findall(r"\]\(([^)\s]+)", text))
    return [link.geturl() for link in links if not link.scheme and not resolves(link, page)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_relative_link_leads_to_a_file_and_a_heading(page):
    assert broken_links(page) == []


def test_a_missing_file_and_a_missing_heading_are_both_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The `edge` recipe\n\n```sh\n# comment\n```\n\n"
        "[a](#the-edge-recipe) [b](page.md#comment) ![c](gone.png) [d](https://example.org/gone) `[e](code)`\n"
    )
    assert broken_links(page) == ["page.md#comment", "gone.png"]
