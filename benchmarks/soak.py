"""The runner over days of audio from a pipe, with every output and AIS on. A day takes a few minutes of one core."""

import socket
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from urllib.request import ProxyHandler, build_opener

from pyais.encode import encode_dict

from benchmarks.live import DAY_S, pcm, piped
from benchmarks.tools import Bench, Rows
from uatr.simulation.signals import RATE_HZ

_HOST = "127.0.0.1"
_LATITUDE, _LONGITUDE = 48.5, -123.25
_SHIPS_IN_RANGE = 20
_WINDOW_S = 4


def _ais_sentences(turn: int) -> bytes:
    """Each ship's position and name. In each turn they move east, one leaves, and one never seen before comes."""
    lines, encoded = [], partial(encode_dict, sentence_type="VDM")
    for place in range(_SHIPS_IN_RANGE):
        mmsi = 316_000_000 + turn + place
        longitude = _LONGITUDE + 0.01 * (_SHIPS_IN_RANGE / 2 - place)
        lines += encoded({"type": 1, "mmsi": mmsi, "lat": _LATITUDE + 0.005, "lon": longitude, "speed": 9.7})
        lines += encoded({"type": 5, "mmsi": mmsi, "shipname": f"SHIP {mmsi}", "ship_type": 70})
    return "".join(f"{line}\r\n" for line in lines).encode()


def _free_port() -> int:
    with socket.create_server((_HOST, 0)) as server:
        return int(server.getsockname()[1])


def every_output(bench: Bench) -> Rows:
    """The broker and the NMEA listener never read, which is the worst case. AIS and the page's reader keep pace."""
    audio, page_port = pcm(bench), _free_port()
    turn_s = len(bench.audio) // RATE_HZ
    turns = max(1, round(bench.soak_days * DAY_S / turn_s))
    browser = build_opener(ProxyHandler({}))

    def chunks(ais_server: socket.socket) -> Iterator[bytes]:
        with ais_server.accept()[0] as feed:
            for turn in range(turns):
                feed.sendall(_ais_sentences(turn))
                yield audio
                with browser.open(f"http://{_HOST}:{page_port}/state.json", timeout=60) as page:
                    page.read()

    with (
        socket.create_server((_HOST, 0)) as broker,
        socket.create_server((_HOST, 0)) as ais_server,
        socket.socket(type=socket.SOCK_DGRAM) as listener,
    ):
        listener.bind((_HOST, 0))
        ais_server.settimeout(60)
        options = {
            "--merge-gap": 5,  # so that each simulated vessel is a passage of its own
            "--log": bench.folder / "log",
            "--quota-mb": 50,
            "--mqtt": f"mqtt://{_HOST}:{broker.getsockname()[1]}",
            "--mqtt-outbox": bench.folder / "outbox",
            "--nmea": f"udp://{_HOST}:{listener.getsockname()[1]}",
            "--page": f"{_HOST}:{page_port}",
            "--ais": f"tcp://{_HOST}:{ais_server.getsockname()[1]}",
            "--position": f"{_LATITUDE},{_LONGITUDE}",
            "--start-time": "2027-01-01T00:00:00Z",
        }
        usage, watch = piped(bench, chunks(ais_server), *(f"{option}={value}" for option, value in options.items()))
    with closing(sqlite3.connect(bench.folder / "outbox")) as outbox:
        (kept,) = outbox.execute("SELECT count(*) FROM outbox").fetchone()
    lost = turns * turn_s - (_WINDOW_S - 1) - watch.windows
    yield (
        f"Runner over {bench.soak_days * 24:g} hours of audio, with every output and AIS on",
        f"{usage.peak_mb:.0f} MB; {lost} windows lost; {watch.events} event lines; {kept} lines in the outbox; "
        f"{watch.ais_messages} AIS messages",
        "120 MB",
    )
    yield "Its memory after the first hour", f"{watch.settled_mb:.1f} MB", ""
    for day, memory_mb in watch.most_mb_by_day.items():
        yield f"Its most memory on day {day + 1}", f"{memory_mb:.1f} MB", "2 MB of growth"
