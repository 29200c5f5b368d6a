"""Compare recipes, front ends, splits and subsets on the same folds."""

from argparse import ArgumentParser, Namespace

from uatr.base.commands import stages
from uatr.base.errors import UatrError
from uatr.cli import options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", nargs="*", type=options.path, metavar="DATA", help="default: the run's own")
    parser.add_argument(
        "--plan", type=options.path, metavar="FILE", help="default: edge, paper and the control, by vessel"
    )
    options.add_run(parser)
    options.add_channel(parser, None)
    options.add_workers(parser)


def run(arguments: Namespace) -> None:
    from uatr.base.ownership import writing
    from uatr.datasets.several_sets import distinct
    from uatr.workflow.compare import Plan, results_of, rows_of
    from uatr.workflow.comparison_tables import comparison_outputs, write_comparison
    from uatr.workflow.request import Request
    from uatr.workflow.run_files import COMPARE

    plan = Plan.read(arguments.plan) if arguments.plan else Plan()
    request = None if arguments.data else Request.read(arguments.run)
    if not (arguments.data or request):
        raise UatrError(f"{arguments.run} has no data yet.", f"Run `{stages('compare', arguments.run, data=True)}`.")
    data, *more_data = request.data_paths(arguments.run) if request else distinct(arguments.data)
    channel = arguments.channel or (request.channel if request else 1)
    folder, workers = arguments.run / COMPARE, options.workers(arguments)
    name = f"results/{arguments.plan.stem if arguments.plan else 'default'}"
    output = folder / name
    with writing(folder, "`uatr compare`", comparison_outputs(plan, name)):
        results = results_of(plan, rows_of(plan, data, channel, folder, workers, more_data), output, workers)
        print(f"{write_comparison(results, output)}\n\nThe tables and their plot are in {output}.")
