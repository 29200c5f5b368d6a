"""The model's report.html as Chromium shows it, on a phone and on a desktop."""

import numpy as np
import pytest

from uatr.audio.spans import Span
from uatr.datasets.protocol import EvaluationProtocol
from uatr.datasets.recordings import Recording
from uatr.evaluation.plain_words import in_plain_words, worst_class
from uatr.evaluation.predictions import Predictions
from uatr.evaluation.report import Report, Result

pytestmark = pytest.mark.xdist_group("browser")

LABELS = ["background", "ferry", "smallcraft", "workboat"]
BACKGROUND, FERRY, SMALLCRAFT, WORKBOAT, NO_CLASS = range(5)
PROTOCOL = EvaluationProtocol("vessel", "unseen vessels", "The test rests on 12 vessels.", False, True, {"a": 3}, False)
SCREEN_HEIGHT = 660  # what a phone's browser leaves
BROKEN_WORDS = """() => {
  const broken = [], texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode())
    for (const word of texts.currentNode.data.matchAll(/[\\w.%]+/g)) {
      const range = new Range();
      range.setStart(texts.currentNode, word.index);
      range.setEnd(texts.currentNode, word.index + word[0].length);
      if (new Set([...range.getClientRects()].map(box => box.top)).size > 1) broken.push(word[0]);
    }
  return broken;
}"""


def result_with(ferry_called, name="Cross-validation, 5 folds pooled"):
    """Three vessels of each class, with ten windows each. Only the ferries are ever wrong."""
    recordings = [
        Recording(f"{label}/10__10_07_13_marDeOnza_Sale{n}.wav", (Span(""),), label, vessel=f"{label}{n}")
        for label in LABELS
        for n in range(3)
    ]
    given = np.array([BACKGROUND] * 30 + ferry_called * 3 + [SMALLCRAFT] * 30 + [WORKBOAT] * 30)
    probabilities = np.float32(0.8 * np.eye(5)[given, :4] + 0.05)
    owners = np.repeat(np.arange(12), 10)
    found = Predictions(LABELS, recordings, owners, np.zeros(120), probabilities, np.zeros(120, bool), given)
    return Result(name, PROTOCOL, found, ("background",))


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    lead = result_with([FERRY] + [WORKBOAT] * 7 + [SMALLCRAFT] * 2)
    exported = result_with([FERRY] * 10, "Exported file (int8), one split")
    notes = ["`uatr export --run <b>runs/a</b>` scores that file too."]
    model = {"parameters": 54321, "keras_bytes": 9e5, "keras_ms": 1.5, "tflite_bytes": 9e4, "tflite_ms": 0.5}
    findings = in_plain_words(lead.found, lead.scores, ["background"])
    Report([lead, exported], notes, {"model": model}, findings=findings).write(folder, lead)
    return folder / "report.html"


@pytest.fixture(params=[390, 1200])
def page(browser, report, request):
    page = browser.new_page(viewport={"width": request.param, "height": SCREEN_HEIGHT})
    page.goto(report.as_uri())
    yield page
    page.close()


def text(page, selector="body"):
    return " ".join(page.locator(selector).first.inner_text().split())


def test_the_first_screen_explains_the_headline_and_names_the_worst_class(page):
    assert text(page, "h1").startswith("77.5% balanced accuracy on unseen vessels")
    assert "Balanced accuracy is the share of a class's windows that get the right label" in text(page, "#meaning")
    assert text(page, "#worst") == (
        "The worst class is ferry: 10.0% of its windows get the right label, and 70.0% are called workboat."
    )
    for selector in ("#meaning", "#worst"):
        box = page.locator(selector).bounding_box()
        assert box["y"] + box["height"] < SCREEN_HEIGHT


def test_every_score_is_on_the_screen_and_no_word_breaks(page):
    width = page.viewport_size["width"]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    edges = page.locator("td, th").evaluate_all("cells => cells.map(cell => cell.getBoundingClientRect().right)")
    assert max(edges) <= width
    assert page.evaluate(BROKEN_WORDS) == []
    assert min(page.evaluate("[...document.images].map(image => image.width / image.naturalWidth)")) > 0.75


def test_scores_commands_and_terms_are_shown_in_plain_words(page):
    assert "Mean confidence 85.0% Vessel passages 6 right, 3 wrong, 0 with no type" in text(page, ".scores")
    assert text(page, "code") == "uatr export --run <b>runs/a</b>"
    assert text(page, "figcaption").startswith("Confusion matrix.")
    shown = text(page)
    assert "`" not in shown
    assert "scored by the label that you would get" in shown
    assert "int8 means that" in shown
    assert shown.count("Keras") == shown.count("Keras, the library that trains it") == 1


def test_no_class_is_the_worst_without_a_mistake_and_a_label_outside_the_classes_is_a_mistake():
    faultless, dead = result_with([FERRY] * 10), result_with([FERRY] * 4 + [NO_CLASS] * 6)
    assert worst_class(faultless.found, faultless.scores) is None
    assert worst_class(dead.found, dead.scores).endswith("and 60.0% get none of the classes.")
