"""Check passages by eye and ear, on a page in your browser."""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress

from uatr.cli import options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=options.path, metavar="DIR", help="the output of `analyze`, or a buoy's log")
    parser.add_argument("--port", type=options.count, default=0, help="the page's port (default: any that is free)")
    parser.add_argument("--no-browser", action="store_true", help="only print the page's address")
    parser.add_argument(
        "--channel", type=options.count, metavar="N", help="the channel that was analysed, if no table in DIR says"
    )


def run(arguments: Namespace) -> None:
    import threading
    import webbrowser

    from uatr.survey.review import open_review
    from uatr.survey.review.server import ReviewServer

    review = open_review(arguments.folder, arguments.channel)
    with ReviewServer(review, arguments.port) as server, suppress(KeyboardInterrupt):
        print(f"{len(review.items)} passages and other stretches. Press Ctrl-C when you have finished.\n{server.url}")
        if sys.stdout.isatty() and not arguments.no_browser:
            # Some browsers do not return until they are closed.
            threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
        server.serve_forever()
    print(f"{len(review.decisions.all())} decisions are in {review.decisions.path}.")
    print("Run `uatr analyze` or `uatr log` again to count them, or give the folder to `make features` to learn them.")
