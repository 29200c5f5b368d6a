"""Made-up tables of a survey, of any length."""

import csv
from contextlib import ExitStack
from datetime import UTC, datetime

import numpy as np

from uatr.base.cells import as_text

START_S = datetime(2025, 1, 1, tzinfo=UTC).timestamp()
BANDS = "20 25 31.5 40 50 63 80 100 125 160 200 250 315 400 500 630 800 1000 1250 1600 2000 2500 3150 4000 5000 6300"
HEADERS = {
    "hourly": ["station", "hour", "seconds_listened", "seconds_dead", "seconds_with_vessel"],
    "events": ["station", "start_s", "end_s", "time", "end_time", "label", "peak_db", "unit"],
    "levels": ["station", "time", "seconds", "broadband_db", *(f"band_{hz}" for hz in BANDS.split()), "unit"],
}
UNIT = "dB re 1 uPa"


def iso(seconds):
    return datetime.fromtimestamp(START_S + seconds, UTC).isoformat().replace("+00:00", "Z")


def write_tables(folder, **tables):
    for name, header in HEADERS.items():
        with (folder / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([header, *tables.get(name, [])])


def flat_levels(level_db):
    """A minute's broadband level, and then each band's, which is lower by its number."""
    return [level_db - place for place in range(1 + len(BANDS.split()))]


def write_survey(folder, names, days, seed=0):
    """Traffic by day over changing weather. The second station has a gap, and the third dies."""
    random, bands = np.random.default_rng(seed), np.arange(len(BANDS.split()))
    sea_db, ship_db = 88 - 0.012 * (bands - 12) ** 2, 92 - 0.07 * (bands - 7) ** 2
    cells = {}
    for wind in range(12):
        for ship in range(25):
            power = 10 ** ((sea_db + wind * bands / 22) / 10) + bool(ship) * 10 ** ((ship_db + ship) / 10)
            cells[wind, ship] = ",".join(f"{level:.1f}" for level in 10 * np.log10([power.sum(), *power]))
    write_tables(folder)
    with ExitStack() as stack:
        hourly, events, levels = (stack.enter_context((folder / f"{name}.csv").open("a")) for name in HEADERS)
        for number, name in enumerate(map(as_text, names)):
            for hour in range(24 * days):
                part, time = hour / 24 / days, iso(3600 * hour)
                if number == 1 and 0.4 < part < 0.5:
                    continue
                if number == 2 and part > 0.85:
                    hourly.write(f"{name},{time},0,3600,0\n")
                    continue
                wind, ship = round(5.5 + 3 * np.sin(hour / 17 + number) + 2.4 * np.sin(hour / 71)), np.zeros(60, int)
                for first in (2, 32):
                    if random.random() < (0.7 if 6 <= hour % 24 < 19 else 0.15) / (1 + number / 2):
                        minutes, peak = random.integers(6, 26), random.integers(8, 24)
                        ship[first : first + minutes] = 1 + peak * np.hanning(minutes)
                        start_s, end_s = 3600 * hour + 60 * first, 3600 * hour + 60 * (first + minutes)
                        label = random.choice(["cargo", "ferry", "small craft"], p=[0.5, 0.3, 0.2])
                        peak_db = cells[wind, peak].partition(",")[0]
                        events.write(f"{name},0,0,{iso(start_s)},{iso(end_s)},{label},{peak_db},{UNIT}\n")
                hourly.write(f"{name},{time},3600,0,{60 * np.count_nonzero(ship)}\n")
                levels.writelines(
                    f"{name},{time[:14]}{minute:02}:00Z,60,{cells[wind, loudness]},{UNIT}\n"
                    for minute, loudness in enumerate(ship.tolist())
                )
