"""Score an exported model on another labelled data set."""

from argparse import ArgumentParser, Namespace

from uatr.cli import options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", type=options.path, metavar="DATA", help="a folder or a manifest")
    options.add_model(parser)
    options.add_output(parser)
    options.add_recipe(parser)
    options.add_passages(parser)
    options.add_channel(parser)
    options.add_workers(parser)


def run(arguments: Namespace) -> None:
    from uatr.base.errors import UatrError
    from uatr.base.ownership import writing
    from uatr.evaluation.other_set import score_other_set
    from uatr.evaluation.report_files import SCORES
    from uatr.features.prepare import recordings_at
    from uatr.live.start import load_checked
    from uatr.workflow.recipe import changes_in, recipe_from
    from uatr.workflow.request import REQUEST, is_request

    if is_request(arguments.output / REQUEST):
        raise UatrError(f"{arguments.output} is a run folder, with a report of its own.", "Name another --output.")
    model = load_checked(arguments.model).file
    recipe = recipe_from(changes_in(arguments.recipe), arguments.recipe)
    data = recordings_at(arguments.data, recipe, channel=arguments.channel)
    with writing(arguments.output, "`uatr score`", SCORES):
        report = score_other_set(
            model,
            data,
            recipe.data.no_vessel,
            options.passage_settings(arguments),
            arguments.output,
            options.workers(arguments),
        )
    print(report.summary(arguments.output))
