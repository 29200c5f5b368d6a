"""The script behind `make crossval`. It takes the options of `uatr crossval`."""

import sys

from uatr.cli import main

if __name__ == "__main__":
    sys.exit(main(["crossval", *sys.argv[1:]]))
