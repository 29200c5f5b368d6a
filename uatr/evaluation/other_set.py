"""Scoring an exported model on a labelled set that it was not made from."""

import logging
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path
from typing import NamedTuple

from uatr.base.errors import UatrError, log_skipped
from uatr.base.progress import progress_bar
from uatr.base.workers import Workers, batches
from uatr.datasets.facts import AudioFacts, AudioScan
from uatr.datasets.protocol import protocol_for_other_set
from uatr.datasets.recordings import DataSet, Recording
from uatr.evaluation.predictions import from_results
from uatr.evaluation.report import Report, Result
from uatr.features.extract import audio_bytes
from uatr.features.prepare import keep_usable
from uatr.runtime.classifier import Classifier
from uatr.runtime.model_file import ModelFile
from uatr.runtime.window_result import WindowResult

log = logging.getLogger(__name__)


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


def score_other_set(model: ModelFile, data: DataSet, output: Path, workers: Workers) -> Report:
    card, classified = model.card, dict[Recording, _Classified]()
    if not {item.label for item in data.recordings} & set(card.labels):
        raise UatrError(
            f"The data has none of the model's classes, which are {', '.join(card.labels)}.",
            "Match them with rename under [data] in a file given as --recipe, or use `uatr analyze`.",
        )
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
    if not (known := [(item, facts) for item, facts in usable if item.label in card.labels]):
        raise UatrError("No recording of the model's classes could be scored.", "Mend the skipped files.")
    items = [item for item, _ in known]
    results = [(number, result) for number, item in enumerate(items) for result in classified[item].windows]
    protocol = protocol_for_other_set(known, card.provenance.get("heard"), simulated=card.simulated or data.simulated)
    report = Report(
        [Result(f"{card.precision} in the runner", protocol, from_results(card.labels, items, results), card.no_vessel)]
    )
    if foreign := sorted(given.keys() - set(card.labels)):
        report.notes.append(f"The model has no class {', '.join(foreign)}. Those windows are only under Labels given.")
    report.extras["labels_given"] = {
        label: {name: count / counts.total() for name, count in counts.most_common()}
        for label, counts in sorted(given.items())
    }
    report.write(output, report.results[0])
    return report
