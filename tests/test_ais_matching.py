"""Tracks, coverage, matching and the clock check, on made-up traffic whose geometry is known."""

from datetime import timedelta, timezone

import numpy as np
import pytest

from uatr.ais.clocks import Listening, check_stations
from uatr.ais.coverage import Coverage
from uatr.ais.matching import AisMatch, match_passage
from uatr.ais.tracks import Tracks
from uatr.ais.traffic import Report, Ship, Traffic

HERE = (48.0, -5.0)
NOON = 1_685_620_800.0
METRES_PER_DEGREE = 111_195
ALWAYS = Coverage(np.arange(NOON - 9000, NOON + 9000, 10))


def passing(mmsi, at_s, cpa_m, *, knots=15.0, told_knots=None, moored=False, here=HERE, seconds=range(-870, 900, 60)):
    """Eastward, north of the station, with no report at the closest approach."""
    east_deg_s = knots * 1852 / 3600 / METRES_PER_DEGREE / np.cos(np.radians(here[0]))
    latitude, speed_kn = here[0] + cpa_m / METRES_PER_DEGREE, knots if told_knots is None else told_knots
    return [
        Report(at_s + s, mmsi, latitude, (here[1] + east_deg_s * s + 180) % 360 - 180, speed_kn, moored)
        for s in seconds
    ]


def tracks_of(*ships, here=HERE, known=()):
    return Tracks(Traffic.of([one for ship in ships for one in ship], ships={one.mmsi: one for one in known}), here)


def match(*ships, coverage=ALWAYS, known=(), **options):
    return match_passage(tracks_of(*ships, known=known), coverage, NOON - 60, NOON, NOON + 60, **options)


@pytest.mark.parametrize("here", [HERE, (-17.0, 180.0), (78.0, -179.999)])
def test_the_closest_approach_is_found_between_reports_and_across_the_date_line(here):
    (found,) = tracks_of(passing(1, NOON, 300, here=here), here=here).approaches(2000)
    assert found.time_s == pytest.approx(NOON, abs=1)
    assert found.range_m == pytest.approx(300, abs=1)


def test_the_nearest_two_ships_are_those_that_geometry_gives():
    random = np.random.default_rng(0)
    passes = {mmsi: (NOON + random.uniform(-3000, 3000), random.uniform(50, 6000)) for mmsi in range(1, 12)}
    times_s = np.arange(NOON - 5000, NOON + 5000, 7)
    found = tracks_of(*(passing(mmsi, *own) for mmsi, own in passes.items())).nearest(times_s)
    ranges_m = [
        np.where(abs(times_s - at_s) <= 870, np.hypot(cpa_m, (times_s - at_s) * 15 * 1852 / 3600), np.inf)
        for at_s, cpa_m in passes.values()
    ]
    np.testing.assert_allclose([found.range_m, found.next_range_m], np.sort(ranges_m, axis=0)[:2], atol=5)
    assert np.array_equal(found.mmsi, np.where(np.isinf(found.range_m), 0, np.argmin(ranges_m, axis=0) + 1))


def test_a_passage_gets_its_ship_despite_moored_and_distant_ones():
    ships = passing(1, NOON - 20, 300), passing(2, NOON, 100, knots=0), passing(3, NOON, 4000)
    expected = AisMatch("matched", 1, "ANNA", "tug", 300, "2023-06-01T11:59:40.000Z")
    assert match(*ships, known=[Ship(1, "ANNA", 52)]) == expected


@pytest.mark.parametrize(
    ("ships", "state"),
    [
        ([], "none"),
        ([passing(1, NOON, 100, knots=0)], "none"),
        ([passing(1, NOON, 100, knots=0, told_knots=1.5, moored=True)], "none"),
        ([passing(1, NOON, 9000)], "none"),
        ([passing(1, NOON - 600, 300)], "none"),  # it was far louder ten minutes ago
        ([passing(1, NOON, 300, moored=True)], "matched"),  # the crew forgot the status
        ([passing(1, NOON, 300, told_knots=np.nan)], "matched"),
        ([passing(1, NOON, 300), passing(2, NOON + 30, 400)], "several"),
        ([passing(1, NOON, 300, seconds=[-900, 900])], "no_coverage"),  # it may have gone anywhere
    ],
)
def test_only_a_ship_that_can_explain_the_sound_counts(ships, state):
    assert match(*ships).state == state


def test_a_large_ship_is_heard_further_than_a_small_one():
    assert match(passing(1, NOON, 6000), known=[Ship(1, length_m=200)]).state == "matched"
    assert match(passing(1, NOON, 4000), known=[Ship(1, length_m=10)]).state == "none"


def test_a_ship_that_passed_before_the_recording_began_still_explains_its_start():
    found = match(passing(1, NOON - 600, 300), recorded_s=(NOON - 60, NOON + 3600))
    assert (found.state, found.cpa_m) == ("matched", 300)


@pytest.mark.parametrize("heard_s", [[], np.r_[NOON - 900 : NOON + 30 : 10, NOON + 400 : NOON + 900 : 10]])
def test_none_needs_the_receiver_throughout(heard_s):
    assert match(coverage=Coverage(np.array(heard_s))).state == "no_coverage"


def test_a_live_receiver_works_until_now_only_if_it_has_just_been_heard():
    heard_s = np.arange(0.0, 101, 10)
    assert Coverage(heard_s, now_s=130).covers(50, 130)
    assert not Coverage(heard_s, now_s=190).covers(50, 190)
    assert Coverage(heard_s).working_at(np.array([-1, 0, 100, 101])).tolist() == [False, True, True, False]


def station(seed, shift_s, ships=30, hours=24, name="a", **options):
    """Four ships in five are heard, and there are some passages with no AIS."""
    random = np.random.default_rng(seed)
    times_s = NOON + random.uniform(0, hours * 3600, ships)
    tracks = tracks_of(*(passing(n + 1, at_s, 500, seconds=[-90, 90]) for n, at_s in enumerate(times_s)))
    peaks_s = np.r_[times_s[: ships * 4 // 5], NOON + random.uniform(0, hours * 3600, ships // 3)]
    return Listening(name, sorted(peaks_s + shift_s + random.normal(0, 20, len(peaks_s))), tracks, **options)


@pytest.mark.parametrize("ships", [12, 300])
@pytest.mark.parametrize(
    ("shift_s", "words", "zone"),
    [(3600, "1 h ahead", "UTC+01:00"), (-12600, "3 h 30 min behind", "UTC-03:30"), (420, "7 min ahead", "UTC+00:07")],
)
def test_a_shifted_clock_is_reported_with_the_zone_that_corrects_it(ships, shift_s, words, zone):
    found = check_stations([station(1, shift_s, ships)])["a"]
    assert words in found.cause
    assert f"--zone {zone}," in found.remedy


def test_the_correction_counts_from_the_zone_already_given():
    found = check_stations([station(1, -3600, zone=timezone(timedelta(hours=2)))])["a"]
    assert "--zone UTC+01:00," in found.remedy


def test_right_clocks_and_unrelated_sounds_raise_no_alarm():
    for seed in range(20):
        right = station(seed, 30, ships=3 + 4 * seed)
        assert not check_stations([right])
        assert not check_stations([right._replace(peaks_s=station(seed + 100, 0).peaks_s)])


def test_a_clock_that_goes_over_to_summer_time_is_reported():
    right = station(1, 0, ships=400, hours=200)
    assert not check_stations([right])
    peaks_s = [peak_s + 3600 if peak_s > NOON + 140 * 3600 else peak_s for peak_s in right.peaks_s]
    found = check_stations([right._replace(peaks_s=peaks_s)])["a"]
    assert "1 h ahead of the AIS log's for a part of the record, from about 2023-06-07" in found.cause


def test_one_wrong_clock_among_right_ones_is_the_only_one_reported():
    assert list(check_stations([station(1, 0), station(2, 7200, name="b")])) == ["b"]


def test_stations_with_two_passages_each_are_judged_together():
    stations = [station(seed, 3600, ships=3, name=str(seed)) for seed in range(5)]
    assert not check_stations(stations[:1])
    assert len(check_stations(stations)) == 5


def test_a_position_that_no_ship_comes_near_is_reported():
    (found,) = check_stations([Listening("a", [NOON], tracks_of(passing(1, NOON, 171_000)))]).values()
    assert "the nearest is 171 km away" in str(found)
