"""The script behind `make features`. It takes the options of `uatr features`."""

import sys

from uatr.cli import main

if __name__ == "__main__":
    sys.exit(main(["features", *sys.argv[1:]]))
