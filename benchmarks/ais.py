"""The speed and memory of reading a national AIS file, simulated in MarineCadastre's form.

    python -m benchmarks.ais [--rows 10000000]

Ten million rows take 1.1 GB in the temporary folder while it runs.
"""

import argparse
import multiprocessing
import re
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from uatr.ais.logs import read_ais

_STATION = (40.5, -73.9)
_HEADER = (
    "MMSI,BaseDateTime,LAT,LON,SOG,COG,Heading,VesselName,IMO,CallSign,VesselType,Status,Length,Width,Draft,Cargo,"
    "TransceiverClass\n"
)
_SHIPS = 20_000
_SHIPS_NEAR = 200
_MIDNIGHT_S = 1_673_395_200


def write_day(path: Path, rows: int) -> None:
    """As in the real files, the rows are in no order of time. One ship in a hundred is near the station."""
    random = np.random.default_rng(0)
    places = random.uniform((25, -125), (49, -67), (_SHIPS, 2))
    places[:_SHIPS_NEAR] = _STATION + random.uniform(-0.1, 0.1, (_SHIPS_NEAR, 2))
    starts = [f"{366_000_000 + ship}," for ship in range(_SHIPS)]
    ends = [
        f",{latitude:.5f},{longitude:.5f},8.8,272.7,270.0,VESSEL {ship},IMO9307839,WDK6041,70,0,208,30,8.0,70,A\n"
        for ship, (latitude, longitude) in enumerate(places)
    ]
    times = [f"{datetime.fromtimestamp(_MIDNIGHT_S + second, UTC):%Y-%m-%dT%H:%M:%S}" for second in range(86_400)]
    with path.open("w") as file:
        file.write(_HEADER)
        for first in range(0, rows, _SHIPS):
            seconds = random.integers(len(times), size=min(_SHIPS, rows - first)).tolist()
            file.write("".join([starts[ship] + times[second] + ends[ship] for ship, second in enumerate(seconds)]))


def measure(path: Path, rows: int) -> None:
    started, started_cpu = time.perf_counter(), time.process_time()
    traffic = read_ais(path, [_STATION])
    seconds, cpu_s = time.perf_counter() - started, time.process_time() - started_cpu
    peak_kb = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
    print(f"{rows:,} rows, {path.stat().st_size / 1e6:.0f} MB; {len(traffic):,} reports kept")
    print(f"{rows / seconds:,.0f} rows a second; {rows / cpu_s:,.0f} a second of CPU time (target: 500,000)")
    print(f"{peak_kb / 1000:.0f} MB of memory at the peak (target: under 300)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "ais.csv"
        write_day(path, rows)
        # A new process, so that the memory is the reader's alone.
        reader = multiprocessing.get_context("spawn").Process(target=measure, args=(path, rows))
        reader.start()
        reader.join()


if __name__ == "__main__":
    main()
