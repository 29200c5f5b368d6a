"""Train the built-in model again, from simulated audio and a teacher."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from uatr.cli import options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--teacher", type=options.path, required=True, metavar="FILE", help="YAMNet's TFLite file")
    options.add_run(parser, Path("runs/builtin"))
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: %(default)s")
    parser.add_argument("--windows", type=options.count, default=80_000, metavar="N", help="default: %(default)s")
    parser.add_argument("--epochs", type=options.count, default=6, metavar="N", help="default: %(default)s")
    options.add_workers(parser)


def run(arguments: Namespace) -> None:
    from uatr.workflow.builtin import Plan, make_builtin

    plan = Plan(arguments.teacher, arguments.seed, arguments.windows, arguments.epochs)
    print(make_builtin(arguments.run, plan, options.workers(arguments)))
