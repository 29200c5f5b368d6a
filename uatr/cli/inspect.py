"""Show what a data set holds, and what in it would spoil a result."""

import dataclasses
import json
from argparse import ArgumentParser, Namespace

from uatr.cli import options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", type=options.path, metavar="DATA", help="a folder or a manifest")
    parser.add_argument("--json", action="store_true", help="print JSON")
    options.add_recipe(parser)
    options.add_channel(parser)
    options.add_workers(parser)


def run(arguments: Namespace) -> None:
    from uatr.base.text import printable
    from uatr.datasets import checks
    from uatr.features.prepare import recordings_at, scan_set
    from uatr.workflow.recipe import changes_in, recipe_from

    recipe = recipe_from(changes_in(arguments.recipe), arguments.recipe)
    data = recordings_at(arguments.data, recipe, channel=arguments.channel)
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
    for line in [*(f"skipped: {fault}" for fault in skipped), *(f"warning: {warning}" for warning in warnings)]:
        print(printable(line))
