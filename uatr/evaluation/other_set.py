"""Scoring an exported model on a labelled set that it was not made from."""

import dataclasses
import logging
from collections import Counter, defaultdict
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import NamedTuple

from uatr.base.errors import UatrError, log_skipped
from uatr.base.labels import BACKGROUND, VESSEL
from uatr.base.progress import progress_bar
from uatr.base.workers import Workers, batches
from uatr.datasets.facts import AudioFacts, AudioScan
from uatr.datasets.protocol import protocol_for_other_set
from uatr.datasets.recordings import DataSet, Recording
from uatr.evaluation.annotated_passages import score_passages
from uatr.evaluation.predictions import from_results
from uatr.evaluation.report import Report, Result
from uatr.features.extract import audio_bytes
from uatr.features.prepare import keep_usable
from uatr.runtime.classifier import Classifier
from uatr.runtime.model_file import ModelFile
from uatr.runtime.passage_settings import PassageSettings
from uatr.runtime.window_result import WindowResult

log = logging.getLogger(__name__)

_ANY_VESSEL = {VESSEL, "vessels", "ship", "ships", "boat", "boats"}


class _Classified(NamedTuple):
    facts: AudioFacts | str
    """Or why the recording cannot be read."""
    windows: list[WindowResult]


def _classify(model: ModelFile, items: list[Recording]) -> list[_Classified]:
    classifier, classified = Classifier(model), list[_Classified]()
    for item in items:
        try:
            scan = AudioScan(item.spans)
            results = list(classifier.stream(scan.rate_hz, source=item.name).over(scan))
            classified.append(_Classified(scan.facts(), results))
        except UatrError as error:
            classified.append(_Classified(error.cause, []))
    return classified


def _vessel_labels(labels: set[str], types: Collection[str], no_vessel: Collection[str]) -> set[str]:
    """Where a class is simply called vessel, those that are not plainly vessels are whales, weather and the like."""
    if VESSEL in labels or len(labels & _ANY_VESSEL) == 1:
        return {label for label in labels if label in _ANY_VESSEL or label in types}
    return labels - set(no_vessel)


def _as_presence(window: WindowResult) -> WindowResult:
    scores = {BACKGROUND: 1 - window.presence, VESSEL: window.presence} if window.scores else {}
    return dataclasses.replace(window, scores=scores)


def score_other_set(
    model: ModelFile,
    data: DataSet,
    no_vessel: Collection[str],
    settings: PassageSettings,
    output: Path,
    workers: Workers,
) -> Report:
    """`no_vessel` is the data's classes that mean no vessel, beside the model's own."""
    card, classified = model.card, dict[Recording, _Classified]()
    jobs = list(batches({item: audio_bytes(item.spans) for item in data.recordings}))
    for items, found in progress_bar("scoring", len(jobs), workers.completed(partial(_classify, model), jobs)):
        classified.update(zip(items, found, strict=True))
    usable, skipped = keep_usable(data.recordings, [classified[item].facts for item in data.recordings], card.front_end)
    log_skipped([*data.skipped, *skipped], "`uatr inspect`")
    for warning in data.warnings:
        log.warning("%s", warning)
    given: dict[str, Counter[str]] = defaultdict(Counter)
    for item, _ in usable:
        given[item.label].update(result.label for result in classified[item].windows)
    if not usable:
        raise UatrError("No recording could be scored.", "Mend the skipped files.")

    vessels = _vessel_labels(set(given), set(card.labels) - set(card.no_vessel), [*no_vessel, *card.no_vessel])
    if types := vessels & set(card.labels) - {VESSEL}:
        labels, known = card.labels, [(item, facts) for item, facts in usable if item.label in card.labels]
        items = [item for item, _ in known]
        results = [(number, window) for number, item in enumerate(items) for window in classified[item].windows]
    else:  # the model and the data share no type, so only presence can be scored
        labels, known = (BACKGROUND, VESSEL), usable
        items = [item._replace(label=VESSEL if item.label in vessels else BACKGROUND) for item, _ in known]
        results = [
            (number, _as_presence(window))
            for number, (item, _) in enumerate(known)
            for window in classified[item].windows
        ]
    protocol = protocol_for_other_set(known, card.provenance.get("heard"), simulated=card.simulated or data.simulated)
    name = f"Exported file ({card.precision})" if types else f"Vessel or none, exported file ({card.precision})"
    report = Report([Result(name, protocol, from_results(labels, items, results), (BACKGROUND, *card.no_vessel))])
    if not types:
        report.notes.append(
            f"The model has none of the data's types, so only presence is scored. Taken as vessels: "
            f"{', '.join(sorted(vessels)) or 'no class'}. In a --recipe, rename and no_vessel under [data] change that."
        )
    elif foreign := sorted(given.keys() - set(card.labels)):
        report.notes.append(f"The model has no class {', '.join(foreign)}. Those windows are only under Labels given.")
    # In Raven and Audacity people mark what they hear, and leave the empty sea unmarked.
    is_annotated = data.layout.endswith(" labels")
    recordings = [item for item, _ in usable]
    passages = score_passages(model, recordings, vessels, settings, workers, unmarked_is_empty=is_annotated)
    if passages.seconds:
        report.extras["passages"] = passages.figures()
        report.findings.append(str(passages))
    report.extras["labels_given"] = {
        label: {name: count / counts.total() for name, count in counts.most_common()}
        for label, counts in sorted(given.items())
    }
    report.write(output, report.results[0])
    return report
