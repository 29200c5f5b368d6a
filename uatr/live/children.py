"""Starting one of this package's modules as a process, installed or not."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any


def start_module(module: str, argument: str, **options: Any) -> "subprocess.Popen[bytes]":
    """In a session of its own, so that Ctrl-C reaches only the runner, and with its libraries' chatter hidden."""
    path = [str(Path(__file__).parents[2]), *filter(None, [os.environ.get("PYTHONPATH")])]
    return subprocess.Popen(
        [sys.executable, "-m", module, argument],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(path)},
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        **options,
    )
