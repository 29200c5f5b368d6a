"""The pool's processes never outlive the command that started them."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from support import ROOT, wait_until, write_text

PROGRAM = """
import os, time
from uatr.base.workers import Workers

def work(item):
    os.write(1, b"%d\\n" % os.getpid())
    time.sleep(600)

if __name__ == "__main__":
    list(Workers(2).completed(work, range(4)))
"""


def has_ended(pid):
    try:
        return "(zombie)" in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return True


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill"])
def test_busy_workers_end_at_once_with_their_parent(tmp_path, stop):
    # A shell's background jobs ignore Ctrl-C, and their children inherit that.
    restore_ctrl_c = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    command = [sys.executable, write_text(tmp_path / "program.py", restore_ctrl_c + PROGRAM)]
    env = {**os.environ, "PYTHONPATH": str(ROOT)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=env, start_new_session=True) as parent:
        try:
            workers = [int(parent.stdout.readline()) for _ in range(2)]
            parent.send_signal(stop)
            parent.wait(10)
            wait_until(lambda: all(map(has_ended, workers)), seconds=10)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(parent.pid, signal.SIGKILL)
