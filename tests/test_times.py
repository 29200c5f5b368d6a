"""Times in names and headers, as recorders write them."""

import os
import random
import struct
from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest

from uatr.audio.stamps import iso_time, start_time
from uatr.audio.times import date_files, inner_times, is_date_folder
from uatr.base.errors import UatrError
from uatr.live.sources import FileSource

MADRID = ZoneInfo("Europe/Madrid")
RATE_HZ = 8000
TEN = "2020-01-12T10:03:40.000Z"


def dated(names, zone=UTC, time_format=None):
    return list(date_files([f"{name}.wav" for name in names], zone, time_format).values())


def times(names, zone=UTC, time_format=None):
    return [iso_time(file.start_unix_s) for file in dated(names, zone, time_format)]


def recorders(names):
    return {file.recorder for file in dated(names)}


@pytest.mark.parametrize(
    "name",
    [
        "a_20200112T050340-0500", "a_2020-01-12T05:03:40-05:00", "a_20200112T050340-05", "a_20200112_200340+10",
        "a_20200112T110340+0100", "a_20200112_153340_+0530", "a_20200112_063340-0330", "a_20200112_100340_UTC",
        "a_20200112_100340utc", "a_20200112_030340_PDT", "a_2020_01_12_02_03_40_PST", "a_20200112_050340_UTC-5",
        "a_20200112_200340(GMT+10)", "a_20200112T100340.000Z", "a_20200112_100340_000Z", "a_20200112100340Z",
        "a_200112_100340Z", "a_5E1AEEFC",
    ],
)  # fmt: skip
def test_a_zone_in_the_name_wins_and_is_no_part_of_the_recorder(name):
    assert times([name], MADRID) == [TEN]
    assert recorders([name]) == {"a"}


@pytest.mark.parametrize(
    "name",
    [
        "67416073.200112110340", "67416073.200112110340_01", "SanctSound_SB01_13_67403784_200112110340",
        "SITE01_200112_110340.df20.x", "20200112_110340", "20200112_110340T", "channelA_2020-01-12_11-03-40",
        "SM3_0+1_20200112$110340", "SBW1234_20200112_110340", "SanctSound_CI01_01_Shrimp_20200112T110340",
        "12Jan2020_110340", "2020-01-12 11h03m40s", "2020.01.12-11.03.40", "a_20200112_110340_ESTUARY",
    ],
)  # fmt: skip
def test_a_recorders_name_is_read_in_the_users_zone_without_doubt(name):
    assert times([name], MADRID) == [TEN]
    assert not dated([name])[0].doubt


def test_a_soundtrap_name_of_2019_with_a_suffix_is_not_1911():
    assert start_time("67416073.191112100340_01.wav") == datetime(2019, 11, 12, 10, 3, 40, tzinfo=UTC)


@pytest.mark.parametrize("name", ["tug_0412.wav", "20221399_200340.wav", "316001234.wav", "58123456.wav", "DEADBEEF"])
def test_other_numbers_are_not_times(name):
    assert start_time(name) is None


def test_a_hexadecimal_name_without_letters_is_known_by_its_neighbours():
    assert times(["5E1AEEFC", "59000000", "60AB12CD"]) == [TEN, "2017-04-26T02:03:44.000Z", "2021-05-24T02:43:25.000Z"]


@pytest.mark.parametrize("zone", ["CST", "IST", "BST"])
def test_a_zone_with_several_meanings_is_a_doubt(zone):
    (file,) = dated([f"a_20200712_100340_{zone}"])
    assert file.start_unix_s is None
    assert zone in file.doubt


def test_the_users_zone_says_what_an_abbreviation_means():
    assert times(["a_20200112_040340_CST"], ZoneInfo("America/Chicago")) == [TEN]
    assert times(["a_20200112_180340_PST"], ZoneInfo("Asia/Manila")) == [TEN]


def test_a_short_date_alone_is_year_first_with_a_doubt():
    (file,) = dated(["sample_220925_223450"])
    assert iso_time(file.start_unix_s) == "2022-09-25T22:34:50.000Z"
    assert "2025-09-22" in file.doubt


@pytest.mark.parametrize("form", ["%y%m%d", "%d%m%y", "%d-%m-%Y", "%m-%d-%Y"])
def test_days_that_follow_one_another_settle_the_order_of_a_date(form):
    starts = [datetime(2021, 5, day, 10, tzinfo=UTC) for day in (1, 2, 3)]
    files = dated([start.strftime(f"a_{form}_%H%M%S") for start in starts])
    assert files == [(start.timestamp(), "a", "") for start in starts]


def test_a_day_that_could_be_the_month_is_not_guessed():
    (file,) = dated(["a_01-05-2021_100000"])
    assert file.start_unix_s is None
    assert "2021-05-01 or 2021-01-05" in file.doubt


@pytest.mark.parametrize(
    "form",
    ["a_{time}_{n:03}", "a_{time}-{n:04}", "a_{time}-{n:02}", "a_{time}_{n}", "{n:04}_a_{time}", "a_{n:05}_{time}"],
)
@pytest.mark.parametrize("first", [0, 98])
def test_a_counter_changes_neither_the_recorder_nor_the_time(form, first):
    files = dated([form.format(time=f"20200112_10034{n}", n=first + n) for n in range(4)])
    assert files == [(1578823420 + n, "a", "") for n in range(4)]


def test_a_counter_with_files_missing_is_not_taken_for_milliseconds():
    files = dated([f"a_20200112_10034{n}_50{n}" for n in (0, 1, 5, 6)])
    assert files == [(1578823420 + n, "a", "") for n in (0, 1, 5, 6)]


def test_milliseconds_belong_to_the_time():
    names = ["PAM_20200112_100340_517", "PAM_20200112_100440_020"]
    assert times(names) == ["2020-01-12T10:03:40.517Z", "2020-01-12T10:04:40.020Z"]
    assert recorders(names) == {"PAM"}


@pytest.mark.parametrize("form", ["{unit}.2001121003{s}", "a_20200112_1003{s}_{unit}", "ch{unit}_20200112_1003{s}"])
@pytest.mark.parametrize("units", [("1", "2"), ("001", "002"), ("67416073", "67416074")])
@pytest.mark.parametrize("lag_s", [0, 3])
def test_serial_numbers_and_channels_stay_apart(form, units, lag_s):
    names = [form.format(unit=unit, s=s + place * lag_s) for place, unit in enumerate(units) for s in (10, 20, 30)]
    assert len(recorders(names)) == 2


def test_any_time_written_with_any_offset_is_read_back():
    chance = random.Random(1)
    for _ in range(300):
        zone = timezone(timedelta(hours=chance.choice([*range(-12, 15), 5.5, 5.75, -3.5])))
        start = datetime.fromtimestamp(chance.randrange(10**9, 2 * 10**9), zone)
        form = chance.choice(["%Y%m%dT%H%M%S%z", "%Y-%m-%d_%H-%M-%S%z", "%Y%m%d$%H%M%S%z"])
        assert start_time(f"unit7_{start:{form}}.wav", MADRID) == start


AUTUMN = ["014000", "020000", "022000", "024000", "020001", "022001", "024001", "030001"]
AUTUMN_UTC = ["23:40", "00:00", "00:20", "00:40", "01:00", "01:20", "01:40", "02:00"]


def test_a_counter_settles_the_repeated_hour():
    names = [f"a_20231029_{clock}_{n:04}" for n, clock in enumerate(AUTUMN)]
    assert [time[11:16] for time in times(names[::-1], MADRID)] == AUTUMN_UTC[::-1]


def test_modification_times_settle_the_repeated_hour(tmp_path):
    names = [f"{tmp_path}/a_20231029_{clock}" for clock in AUTUMN]
    for number, name in enumerate(names):
        (tmp_path / f"{name}.wav").touch()
        os.utime(f"{name}.wav", (number, number))
    assert [time[11:16] for time in times(names, MADRID)] == AUTUMN_UTC
    for name in names:
        os.utime(f"{name}.wav", (0, 0))
    assert [bool(file.doubt) for file in dated(names, MADRID)] == [False, *[True] * 6, False]


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("a_01-12-20_100340", "%m-%d-%y_%H%M%S"),
        ("site/2020/012/a_100340", "%Y/%j/a_%H%M%S"),
        ("99_12Jan20 11.03.40+0100", "%d%b%y %H.%M.%S%z"),
    ],
)
def test_a_time_format_is_found_anywhere_in_the_path(name, pattern):
    assert times([name, "other"], UTC, pattern) == [TEN, None]


@pytest.mark.parametrize("pattern", ["", "yyyymmdd", "%H%M%S", "%Y%m%d%Q", "%Y%m%d%m", "%Y%m%d%", "%Y%m%d%I"])
def test_a_bad_time_format_is_refused(pattern):
    with pytest.raises(UatrError, match="time format"):
        date_files([], UTC, pattern)


def test_folders_that_sort_by_date_are_told_from_vessels():
    dates = ["2024", "05", "2024-05-01", "20240501", "240501", "10Jul2013", "May", "May 2024", "day3", "week 2"]
    vessels = ["Mayflower", "316001234", "tug3", "Day Star", "9074729", "Mar de Cangas", "SB01", ""]
    assert [name for name in dates + vessels if is_date_folder(name)] == dates


def test_times_after_2038_are_written():
    assert iso_time(2**32 + 0.9996) == "2106-02-07T06:28:17.000Z"
    assert iso_time(1578823420.007) == "2020-01-12T10:03:40.007Z"


def write_wav(path, chunks):
    layout = struct.pack("<HHIIHH", 1, 1, RATE_HZ, 2 * RATE_HZ, 2, 16)
    body = b"WAVE"
    for name, data in {b"fmt ": layout, **chunks, b"data": bytes(4 * RATE_HZ)}.items():
        body += name + struct.pack("<I", len(data)) + data + bytes(len(data) % 2)
    path.write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    return path


def harp(version=1):
    added = bytes(4 if version == 2 else 0)
    table = struct.pack("<B35xH18x", version, 2) + added
    audio_at = 52 + len(table) + 2 * (32 + len(added))
    for number, minute in enumerate((0, 15)):
        table += struct.pack("<6BHI20x", 23, 6, 14, 12, minute, 0, 250, audio_at + 2 * RATE_HZ * number) + added
    return {b"harp": table}


def comment(text):
    return {b"LIST": b"INFOICMT" + struct.pack("<I", len(text)) + text}


def bext(date, clock, samples=0):
    return {b"bext": struct.pack("<320x10s8sQ256x", date, clock, samples)}


@pytest.mark.parametrize(
    ("chunks", "expected"),
    [
        (harp(1), [(0, "2023-06-14T12:00:00.250Z"), (1, "2023-06-14T12:15:00.250Z")]),
        (harp(2), [(0, "2023-06-14T12:00:00.250Z"), (1, "2023-06-14T12:15:00.250Z")]),
        (comment(b"Recorded at 10:03:40 12/01/2020 (UTC) by AudioMoth"), [(0, TEN)]),
        (comment(b"Recorded at 06:33:40 12/01/2020 (UTC-3:30) by AudioMoth"), [(0, TEN)]),
        (comment(b"Recorded at 00:00:05 01/01/1970 (UTC) by AudioMoth"), []),
        (bext(b"2020-01-12", b"11:03:40"), [(0, TEN)]),
        (bext(b"2020:01:12", b"11-03-40", 39820 * RATE_HZ + 4000), [(0, "2020-01-12T10:03:40.500Z")]),
        (bext(b"", b""), []),
        (bext(b"1970-01-01", b"00:00:00"), []),
        ({}, []),
    ],
)
def test_a_header_gives_its_times(tmp_path, chunks, expected):
    found = inner_times(write_wav(tmp_path / "a.wav", chunks), MADRID)
    assert [(time.start_s, iso_time(time.unix_s)) for time in found] == expected


def test_a_damaged_header_gives_times_in_order_or_none(tmp_path):
    chance = random.Random(2)
    whole = write_wav(tmp_path / "a.wav", harp() | bext(b"2020-01-12", b"11:03:40")).read_bytes()[:800]
    for _ in range(300):
        damaged = bytearray(whole[: chance.choice([800, chance.randrange(1, 800)])])
        damaged[chance.randrange(min(180, len(damaged)))] = chance.randrange(256)
        (tmp_path / "a.wav").write_bytes(damaged)
        starts = [time.start_s for time in inner_times(tmp_path / "a.wav", UTC)]
        assert starts == sorted(starts)
        assert starts[:1] in ([], [0])


def test_the_runner_follows_the_duty_cycle_in_a_header_rather_than_the_name(tmp_path):
    path = write_wav(tmp_path / "SITE_200112_100340.x.wav", harp())
    source, moved = FileSource(path, 1, None), FileSource(path, 1, 1000.0)
    assert iso_time(source.unix_time(0.5)) == "2023-06-14T12:00:00.750Z"
    assert iso_time(source.unix_time(1.5)) == "2023-06-14T12:15:00.750Z"
    assert moved.unix_time(1.5) == 1900.5
    for opened in (source, moved):
        assert sum(len(item.samples) for item in opened.items()) == 2 * RATE_HZ
