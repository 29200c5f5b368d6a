import os
import pkgutil
import pty
import socket
import symtable
import threading
from urllib.parse import unquote

import pynmea2
import pytest
from conftest import AWKWARD_NAMES
from log_support import passage_lines, typed
from support import (
    CLOSE_PASSAGES,
    ROOT,
    pcm,
    scene,
    streamed,
)

from uatr.live.outputs.feed import Feed
from uatr.live.outputs.nmea_sentences import sentence
from uatr.live.outputs.output import Message, Output
from uatr.runtime.lines import WindowLine

PIPE = "--input", "-", "--rate", 16000, *CLOSE_PASSAGES


def test_no_packages_own_name_is_one_that_importing_its_module_would_replace():
    for path in ROOT.glob("uatr/**/__init__.py"):
        names = symtable.symtable(path.read_text(), path.name, "exec").get_symbols()
        modules = {module.name for module in pkgutil.iter_modules([str(path.parent)])}
        assert not modules & {name.get_name() for name in names if name.is_assigned()}, path


def test_an_output_that_hangs_costs_no_waiting_and_bounded_memory_and_loses_no_event():
    release, written = threading.Event(), []

    class Stuck(Output):
        def write(self, message):
            release.wait()
            written.append(message.line.type)

    window, event = map(typed, passage_lines(1)[10:12])
    feed = Feed("stuck", Stuck())
    for number in range(10_000):
        feed.offer(Message(window if number % 100 else event))
    assert len(feed.queue) < 2_200
    release.set()
    feed.close()
    feed.thread.join()
    assert (written.count("event"), len(written) + feed.dropped) == (100, 10_000)


@pytest.mark.parametrize("link", ["udp", "serial"])
def test_pynmea2_parses_the_sentences(awkward_model, link):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        ours, theirs = pty.openpty()
        target, source = (
            (f"udp://127.0.0.1:{receiver.getsockname()[1]}", receiver.fileno())
            if link == "udp"
            else (os.ttyname(theirs), ours)
        )
        options = "--nmea", target, "--hop", 4, "--start-time", "2027-01-02T10:00:00Z"
        lines, _ = streamed("--model", awkward_model, *PIPE, *options, stdin=pcm(scene(("passengership", 24))))
        lines, data = [line for line in lines if line["type"] != "levels"], b""
        while not (data.count(b"$PUATR") == len(lines) and data.endswith(b"\r\n")):
            data += os.read(source, 999)
    fields = [pynmea2.parse(text, check=True).data for text in data.decode("ascii").splitlines()]
    fields = [one for one in fields if one[0] == "R"]
    assert [one[1] for one in fields] == [line.get("state", "window")[0].upper() for line in lines]
    assert fields[1][2:5] == ["100004.00", "020127", "4.0"]
    assert unquote(fields[-1][5].replace("^", "%")) == AWKWARD_NAMES[2]


def test_a_long_name_is_cut_to_fit_a_sentence():
    line = WindowLine(start_s=1e7, end_s=1e7, time=None, label="é" * 99, confidence=1, level_db=-100, scores={})
    assert len(sentence(line)) <= 82
    assert set(unquote(pynmea2.parse(sentence(line).decode(), check=True).data[5].replace("^", "%"))) == {"é"}
