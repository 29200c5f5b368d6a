"""Convert the run's model to one TFLite file, and check it against Keras."""

from argparse import ArgumentParser, Namespace

from uatr.cli import options


def add_arguments(parser: ArgumentParser) -> None:
    options.add_run(parser)
    parser.add_argument("--precision", choices=("int8", "float16", "float32"), default="int8")
    parser.add_argument("--final", action="store_true", help="export the model of `train --final`")
    parser.add_argument("--edgetpu", action="store_true", help="also compile for a Coral, with edgetpu_compiler")
    parser.add_argument("--allow-worse", action="store_true", help="even if it scores below the model it started from")


def run(arguments: Namespace) -> None:
    from uatr.workflow.export import export
    from uatr.workflow.run import Run
    from uatr.workflow.run_files import EXPORTING, FINAL, within, writing_run

    opened = Run.open(arguments.run)
    with writing_run(opened.folder, within(FINAL, EXPORTING) if arguments.final else EXPORTING):
        print(
            export(
                opened,
                arguments.precision,
                final=arguments.final,
                edge_tpu=arguments.edgetpu,
                allow_worse=arguments.allow_worse,
            )
        )
