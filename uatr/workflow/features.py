"""`make features`: bring a run's features and its split up to date."""

import logging
from pathlib import Path

from uatr.base.commands import stages
from uatr.base.errors import UatrError
from uatr.base.workers import Workers
from uatr.datasets import checks
from uatr.datasets.recordings import PARTITIONS
from uatr.datasets.several_sets import distinct, sets_summary
from uatr.datasets.splits import make_split, split_in_time
from uatr.features.extract import prune
from uatr.features.prepare import Listing, prepare, require_classes
from uatr.simulation.demo import MANIFEST, data_set_outputs, write_data_set
from uatr.workflow.recipe import BUILT_IN, changes_in, recipe_from
from uatr.workflow.request import SIMULATED, Request
from uatr.workflow.run import save_features
from uatr.workflow.run_files import FEATURES, KERAS, SHARDS, TFLITE, require_ours, within, writing_run

log = logging.getLogger(__name__)


def requested(folder: Path, data: list[Path], recipe: str | None, channel: int | None) -> Request:
    """What is not given stays as the run remembers it."""
    before = Request.read(folder)
    if not (data or before) and any((folder / name).exists() for name in (KERAS, TFLITE)):
        raise UatrError(
            f"{folder} holds a model, which a run on simulated audio would replace.", "Give DATA, or another RUN."
        )
    before = before or Request()
    if recipe and recipe not in BUILT_IN:
        recipe = str(Path(recipe).expanduser().resolve())
    first, *more = [str(path.absolute()) for path in distinct(data)] or [before.data, *before.more_data]
    return Request(first, recipe or before.recipe, channel or before.channel, tuple(more))


def make_features(folder: Path, request: Request, workers: Workers) -> str:
    require_ours(folder, FEATURES)
    changes = changes_in(request.recipe)
    recipe = recipe_from(changes, request.recipe)
    if not request.data:
        log.warning("No DATA was given, so this run uses simulated audio. Its scores say nothing about real vessels.")
        with writing_run(folder, within(SIMULATED, data_set_outputs(folder / SIMULATED))):
            if not (folder / SIMULATED / MANIFEST).exists():
                write_data_set(folder / SIMULATED)
    else:
        log.info("Looking through %s.", " and ".join([request.data, *request.more_data]))
    listing = Listing.of(request.data_paths(folder), recipe, request.channel, ignore=folder)
    is_background = checks.has_no_vessels((item.label for item in listing.data.recordings), recipe)
    if not is_background:
        require_classes(listing.data)
    log.info("Found %d recordings; the layout is %s.", len(listing.keys), listing.data.layout)
    with writing_run(folder, FEATURES):
        request.write(folder)
        prepared = prepare(listing, folder.resolve() / SHARDS, recipe, workers)
        store = prepared.store
        split = split_in_time(store, recipe.split) if is_background else make_split(store, recipe.split)
        for note in split.notes:
            log.warning("%s", note)
        run = save_features(folder, request, changes, recipe, listing, prepared, split)
        prune(folder / SHARDS, set(listing.keys))
        run.forget_outdated_scores()
    sizes = ", ".join(f"{len(store.windows(getattr(split, partition)))} {partition}" for partition in PARTITIONS)
    sets = f"{sets_summary(listing.parts, store.scanned())}\n\n" if request.more_data else ""
    tested = "the same background" if is_background else run.protocol([split]).headline()
    return (
        f"{sets}{checks.summary_table(checks.summarise(store.scanned()))}\n"
        f"Windows: {sizes}. The test is on {tested}.\n"
        f"{len(store.recordings)} recordings ready ({prepared.computed} newly computed), "
        f"{len(prepared.skipped)} skipped. Next: {stages('train', folder)}"
    )
