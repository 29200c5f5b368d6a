"""The script behind `make compare`. It takes the options of `uatr compare`."""

import sys

from uatr.cli import main

if __name__ == "__main__":
    sys.exit(main(["compare", *sys.argv[1:]]))
