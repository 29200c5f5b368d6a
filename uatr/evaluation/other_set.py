"""Scoring an exported model on a labelled set that it was not made from."""

import logging
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

from uatr.data.claims import claim_for_other_set
from uatr.data.extract import audio_bytes
from uatr.data.prepare import sifted
from uatr.data.recordings import DataSet, Recording
from uatr.data.survey import AudioFacts, AudioSurvey
from uatr.errors import UatrError, log_skipped
from uatr.evaluation.predictions import from_results
from uatr.evaluation.report import Report, Result
from uatr.parallel import Workers, batches
from uatr.progress import progress_bar
from uatr.runtime.classifier import Classifier, WindowResult
from uatr.runtime.model_file import ModelFile

log = logging.getLogger(__name__)
_Heard = tuple[AudioFacts | str, list[WindowResult]]


def _classify(model: ModelFile, channel: int, items: list[Recording]) -> list[_Heard]:
    classifier, heard = Classifier(model), list[_Heard]()
    for item in items:
        try:
            survey = AudioSurvey(item.spans, channel)
            results = list(classifier.stream(survey.rate_hz, source=item.name).over(survey))
            heard.append((survey.facts(), results))
        except UatrError as error:
            heard.append((error.cause, []))
    return heard


def score_other_set(model: ModelFile, data: DataSet, channel: int, output: Path, workers: Workers) -> Report:
    card, heard = model.card, dict[Recording, _Heard]()
    if not {item.label for item in data.recordings} & set(card.labels):
        raise UatrError(
            f"The data has none of the model's classes, which are {', '.join(card.labels)}.",
            "Match them with rename under [data] in a file given as --recipe, or use `uatr analyze`.",
        )
    jobs = list(batches({item: audio_bytes(item.spans) for item in data.recordings}))
    for items, found in progress_bar("scoring", len(jobs), workers.completed(partial(_classify, model, channel), jobs)):
        heard.update(zip(items, found, strict=True))
    usable, skipped = sifted(data.recordings, [heard[item][0] for item in data.recordings], card.front_end)
    log_skipped(skipped, "`uatr inspect`")
    given: dict[str, Counter[str]] = defaultdict(Counter)
    for item, _ in usable:
        given[item.label].update(result.label for result in heard[item][1])
    if not (known := [pair for pair in usable if pair[0].label in card.labels]):
        raise UatrError("No recording of the model's classes could be scored.", "Mend the skipped files.")
    items = [item for item, _ in known]
    results = [(number, result) for number, item in enumerate(items) for result in heard[item][1]]
    claim = claim_for_other_set(known, card.provenance.get("heard"), simulated=card.simulated or data.simulated)
    report = Report(
        [Result(f"{card.precision} in the runner", claim, from_results(card.labels, items, results), card.no_vessel)]
    )
    if foreign := sorted(given.keys() - set(card.labels)):
        report.notes.append(f"The model has no class {', '.join(foreign)}. Those windows are only under Labels given.")
    report.extras["labels_given"] = {
        label: {name: count / counts.total() for name, count in counts.most_common()}
        for label, counts in sorted(given.items())
    }
    report.write(output, report.results[0])
    return report
