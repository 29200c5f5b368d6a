"""`make export-tflite`: the file replaces the last one only once it has passed its check."""

import dataclasses
import logging

from uatr.base.commands import runner
from uatr.base.errors import UatrError
from uatr.base.storage import replacing
from uatr.runtime.classifier import Classifier
from uatr.training.record import KEEP_THE_OLD, read_record
from uatr.workflow.run import Run
from uatr.workflow.run_files import TFLITE

log = logging.getLogger(__name__)


def export(run: Run, precision: str, *, final: bool = False, edge_tpu: bool = False, allow_worse: bool = False) -> str:
    source = run.trained(final=final)
    comparison = read_record(source).against_start
    if comparison and comparison.is_worse and not allow_worse:
        raise UatrError(f"Training made the model worse. {comparison}", KEEP_THE_OLD)
    if (kind := run.recipe.front_end.kind) != "gammatone":
        raise UatrError(
            f"The {kind} front end is for comparison, and does not run on a board.", 'Use kind = "gammatone".'
        )
    log.info("Converting to %s.", precision)

    from uatr.training.convert import agreement, convert
    from uatr.training.edge_tpu import broken_rules, compile_for_edge_tpu
    from uatr.training.trained import Trained

    trained, path = Trained.load(source), source.with_name(TFLITE)
    model = convert(trained, run.store, run.split.train, precision)
    if edge_tpu:
        model = dataclasses.replace(model, edge_tpu_network=compile_for_edge_tpu(model.network))
    with replacing(path) as scratch:
        scratch.write_bytes(model.to_bytes())
        check = agreement(Classifier(scratch), trained, run.store, run.split.validation)
        check.require(precision, "final" if final else "export-tflite", run.folder)
    broken = broken_rules(model.network)
    coral = f"An Edge TPU cannot run it: {'; '.join(broken)}." if broken else "It keeps to the Edge TPU's rules."
    mark = " (simulated)" if model.card.simulated else ""
    return (
        f"Wrote {path}{mark}: {precision}, {path.stat().st_size / 1000:.0f} KB. "
        f"It {check}. {coral}\n"
        f"Next: {runner(path)}"
    )
