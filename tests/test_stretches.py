"""The stretches that AIS gives, against the rules applied second by second."""

import numpy as np
import pytest

from uatr.ais.coverage import Coverage
from uatr.ais.logs import read_ais
from uatr.ais.periods import Period, merged, within, without
from uatr.ais.stretches import Ranges, covered_periods, find_stretches
from uatr.ais.tracks import Tracks
from uatr.simulation.traffic import SPEED_M_S, START_S, Transit, write_ais

RANGES = Ranges(within_m=2000, alone_within_m=4000, empty_within_m=8000)
UNTIL_S = 5 * 3600


def stretches_of(log):
    traffic = read_ais(log)
    covered = covered_periods(Coverage(traffic.heard_s))
    return find_stretches([Period(START_S, START_S + UNTIL_S)], covered, Tracks(traffic, (48, -5)), RANGES)


@pytest.mark.parametrize("seed", range(4))
def test_stretches_follow_the_rules_at_every_second(seed, tmp_path):
    random = np.random.default_rng(seed)
    ships = [Transit(number, "tug", int(random.integers(UNTIL_S)), random.uniform(0, 3000)) for number in range(1, 7)]
    times_s = np.arange(UNTIL_S) + 0.5
    ranges_m = np.array([np.hypot(ship.north_m, SPEED_M_S * (times_s - ship.closest_s)) for ship in ships])
    nearest_m, next_m = np.sort(ranges_m, axis=0)[:2]
    expected = np.select([(nearest_m <= 2000) & (next_m > 4000), nearest_m > 8000], [ranges_m.argmin(0) + 1, 0], -1)

    found = np.full(UNTIL_S, -1)
    for period, mmsi in stretches_of(write_ais(tmp_path / "ais.csv", ships, UNTIL_S)):
        found[round(period.start_s - START_S) : round(period.end_s - START_S)] = mmsi or 0
    assert {0, -1} < set(expected)
    assert np.count_nonzero(found != expected) <= np.count_nonzero(np.diff(expected))  # a second at each edge


def test_a_ship_whose_reports_stop_as_it_passes_leaves_no_background(tmp_path):
    log = write_ais(tmp_path / "ais.csv", [Transit(227_000_001, "tug", 5400)], UNTIL_S)
    lost = tuple(f"227000001,2023-06-01T11:{tens}" for tens in (2, 3))
    log.write_text("".join(line for line in log.read_text().splitlines(True) if not line.startswith(lost)))
    stretches = stretches_of(log)
    assert [stretch.mmsi for stretch in stretches] == [None, None]
    assert not within(Period(START_S + 4500, START_S + 6300), [stretch.period for stretch in stretches])


def test_a_ship_still_counts_for_ten_minutes_after_its_last_report(tmp_path):
    log = write_ais(tmp_path / "ais.csv", [Transit(227_000_001, "tug", 3600)], UNTIL_S)
    lines = log.read_text().splitlines(True)
    log.write_text("".join(line for line in lines if not line.startswith("227000001,2023-06-01T11:")))
    *_, tug, after = stretches_of(log)
    assert (tug.mmsi, after.mmsi) == (227_000_001, None)
    assert 600 <= after.period.start_s - (START_S + 3570) <= 660


def test_periods_combine_as_sets_of_seconds_do():
    random = np.random.default_rng(0)

    def seconds(periods):
        return [second for period in periods for second in range(period.start_s, period.end_s)]

    for _ in range(200):
        one, *others = (Period(start, start + length) for start, length in random.integers(1, (60, 15), (6, 2)))
        union = set(seconds(others))
        assert seconds(merged(others)) == sorted(union)
        assert seconds(within(one, merged(others))) == sorted(set(seconds([one])) & union)
        assert seconds(without(one, merged(others))) == sorted(set(seconds([one])) - union)
