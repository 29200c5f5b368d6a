"""Show what a data set or an unlabelled archive holds, and what in it would spoil a result."""

import dataclasses
import json
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from uatr.cli import options

if TYPE_CHECKING:
    from uatr.datasets.recordings import DataSet
    from uatr.workflow.recipe import Recipe

_CLASS_WORDS = {
    *("background", "ambient", "noise", "vessel", "ship", "boat", "cargo", "tanker", "tug", "ferry", "fishing"),
    *("passenger", "passengership", "motorboat", "sailboat", "trawler", "dredger"),
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", type=options.path, metavar="DATA", help="a folder or a manifest")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument(
        "--as", dest="kind", choices=("archive", "data-set"), help="what DATA is (default: judged from its names)"
    )
    options.add_recipe(parser)
    options.add_zone(parser, "the zone of the times in an archive's file names")
    options.add_time_format(parser)
    options.add_channel(parser)
    options.add_workers(parser)


def run(arguments: Namespace) -> None:
    from uatr.datasets.layouts import NotLabelled
    from uatr.features.prepare import recordings_at
    from uatr.workflow.recipe import changes_in, recipe_from

    recipe, data = recipe_from(changes_in(arguments.recipe), arguments.recipe), None
    if arguments.kind != "archive":
        try:
            data = recordings_at(arguments.data, recipe, channel=arguments.channel)
        except NotLabelled:
            if arguments.kind:
                raise
    if data and (arguments.kind or not _is_archive(data, recipe, arguments)):
        _show_data_set(data, recipe, arguments)
    else:
        _show_archive(arguments)


def _is_archive(data: "DataSet", recipe: "Recipe", arguments: Namespace) -> bool:
    """Whether the folders that passed for classes are really stations or dates."""
    from uatr.audio.times import date_files, is_date_folder

    labels = {item.label for item in data.recordings}
    if data.layout != "class folders" or labels & {*_CLASS_WORDS, *recipe.data.no_vessel}:
        return False
    times = date_files([item.spans[0].path for item in data.recordings], arguments.zone, arguments.time_format)
    dated = sum(time.start_unix_s is not None for time in times.values())
    return len(labels) == 1 or dated > len(times) / 2 or all(map(is_date_folder, labels))


def _show_archive(arguments: Namespace) -> None:
    from uatr.survey.inventory import describe, take_inventory

    workers = options.workers(arguments)
    inventory = take_inventory(arguments.data, arguments.zone, arguments.time_format, arguments.channel, workers)
    if arguments.json:
        print(json.dumps({"layout": "archive", **dataclasses.asdict(inventory)}, indent=1))
        return
    print("Layout: an archive with no labels. If its folders are classes, add --as data-set.")
    print(*describe(inventory), sep="\n")
    _print_faults(inventory.skipped, inventory.warnings)


def _show_data_set(data: "DataSet", recipe: "Recipe", arguments: Namespace) -> None:
    from uatr.datasets import checks
    from uatr.features.prepare import scan_set

    scanned, skipped = scan_set(data, recipe, options.workers(arguments))
    classes, warnings = checks.summarise(scanned), [*data.warnings, *checks.warnings(scanned, recipe)]
    if empty := sorted({item.label for item in data.recordings} - classes.keys()):
        warnings.append(f"No usable recording is left in {', '.join(empty)}.")
    if arguments.json:
        by_class = {label: dataclasses.asdict(summary) for label, summary in classes.items()}
        print(
            json.dumps({"layout": data.layout, "classes": by_class, "warnings": warnings, "skipped": skipped}, indent=1)
        )
        return
    mark = " (simulated)" if data.simulated else ""
    print(f"Layout: {data.layout}{mark}\n{checks.summary_table(classes)}")
    _print_faults(skipped, warnings)


def _print_faults(skipped: list[str], warnings: list[str]) -> None:
    from uatr.base.text import printable

    for line in [*(f"skipped: {fault}" for fault in skipped), *(f"warning: {warning}" for warning in warnings)]:
        print(printable(line))
