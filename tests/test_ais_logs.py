import csv
import gzip
import json
import math
import random
import zipfile
from datetime import UTC, datetime
from functools import reduce

import numpy as np
import pyais
import pytest
from support import SHARED

from uatr.ais import table_chunks
from uatr.ais.geo import east_north_m, range_m
from uatr.ais.logs import read_ais
from uatr.ais.sentences import Decoder
from uatr.ais.ship_types import type_name
from uatr.ais.traffic import Ship
from uatr.base.errors import UatrError

REAL = SHARED / "ais"
needs_real_logs = pytest.mark.skipif(not REAL.is_dir(), reason="the real AIS logs are not beside this clone")
MMSI = 227_000_001
TIME_S = datetime(2023, 6, 1, 10, 15, 30, tzinfo=UTC).timestamp()
HEADER = "MMSI,BaseDateTime,LAT,LON,SOG,VesselName,VesselType,Status,Length\n"
ROW = f"{MMSI},2023-06-01T10:15:30,48.5,-4.25,9.5,ANNA,70,0,120\n"
DANISH = "# Timestamp,Type of mobile,MMSI,Latitude,Longitude,Navigational status,SOG,Name,Ship type,Length\n"


def summed(text):
    return f"{text}*{reduce(lambda total, letter: total ^ ord(letter), text, 0):02X}"


def sentences(kind, address="AIVDM", **fields):
    encoded = pyais.encode_dict({"type": kind, "mmsi": MMSI, **fields})
    return ["!" + summed(address + sentence[6:-3]) for sentence in encoded]


def position(kind=1, **fields):
    return sentences(kind, **{"lat": 48.5, "lon": -4.25, "speed": 9.5, **fields})[0]


def read(folder, text, *area):
    (folder / "log").write_text(text)
    return read_ais(folder / "log", *area)


def reports(traffic):
    columns = traffic.time_s, traffic.mmsi, traffic.latitude, traffic.longitude, traffic.speed_kn
    return list(zip(*columns, strict=True))


ONE = [(TIME_S, MMSI, 48.5, -4.25, 9.5)]
GPSD = {"class": "AIS", "type": 1, "mmsi": MMSI, "scaled": True, "lat": 48.5, "lon": -4.25, "speed": 9.5}
UNSCALED = GPSD | {"scaled": False, "lat": 29_100_000, "lon": -2_550_000, "speed": 95}
FORMS = {
    "tag block": f"\\{summed(f's:1,c:{TIME_S:.0f}')}\\{position()}",
    "tag block in ms": f"\\{summed(f'c:{TIME_S:.0f}000')}\\{position()}",
    "PGHP": f"${summed('PGHP,1,2023,6,1,10,15,30,0,219,,,1,00')}\r\n{position()}",
    "Ocean Networks Canada": f"20230601T101530.000Z {position()}",
    "time with an offset": f"[2023-06-01 12:15:30+02:00] {position()}",
    "seconds after": f"{position()},s23,{TIME_S:.0f}",
    "date after": f"{position()};2023-06-01T10:15:30Z",
    "class B": f"{TIME_S} {position(18)}",
    "AIS-catcher": json.dumps({"class": "AIS", "rxtime": "20230601101530", "nmea": [position()], "mmsi": MMSI}),
    "gpsd": "2023-06-01 10:15:30.000000: " + json.dumps(GPSD),
    "gpsd unscaled": f"{TIME_S:.0f}.000000: " + json.dumps(UNSCALED),
    "MarineCadastre": HEADER + ROW,
    "MarineCadastre 2025": f"mmsi,base_date_time,longitude,latitude,sog\n{MMSI},2023-06-01 10:15:30,-4.25,48.5,9.5",
    "Danish": DANISH + f"01/06/2023 10:15:30,Class A,{MMSI},48.5,-4.25,Unknown value,9.5,ANNA,Cargo,120",
    "decimal commas": "Exported\n\n" + (HEADER + ROW).replace(",", ";").replace(".", ","),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_report(tmp_path, form):
    traffic = read(tmp_path, FORMS[form])
    assert reports(traffic) == ONE
    assert traffic.heard_s.tolist() == [TIME_S]
    assert traffic.bad_lines == 0


def test_folders_zips_and_gzips_are_read_and_a_report_in_two_logs_is_kept_once(tmp_path):
    (tmp_path / "june").mkdir()
    (tmp_path / "june/a.gz").write_bytes(gzip.compress((HEADER + ROW).encode("utf-16")))
    (tmp_path / "readme.txt").write_text("Logs from the quay")
    with zipfile.ZipFile(tmp_path / "b.zip", "w") as archive:
        archive.writestr("b.csv", HEADER + ROW + ROW.replace(":30", ":50"))
        archive.writestr("c.nmea.gz", gzip.compress(f"{TIME_S - 60} {position()}".encode()))
    assert (read_ais(tmp_path).time_s - TIME_S).tolist() == [-60, 0, 20]
    assert reports(read_ais(tmp_path / "june")) == ONE


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (position(), "no times"),
        (json.dumps(GPSD), "no times"),
        ("Dear Anna", "no AIS message"),
        ("", "no AIS message"),
        ("BZh91AY", "packed"),
        (HEADER.replace("BaseDateTime", "When") + ROW, "no time column"),
        (HEADER + ROW.replace("2023-06-01T", "06/01/2023 "), "day or the month first"),
        (HEADER + ROW.replace(":30", ""), "no seconds"),
        (HEADER + ROW.replace("-4.25", "4.25W"), "no row can be read.*longitude '4.25W'"),
    ],
)
def test_a_log_that_cannot_be_used_gets_the_cause(tmp_path, text, cause):
    with pytest.raises(UatrError, match=cause):
        read(tmp_path, text)


def test_bad_rows_are_counted_and_spoil_no_others(tmp_path, monkeypatch):
    monkeypatch.setattr(table_chunks, "_CHUNK_CHARACTERS", 100)
    bad = [ROW.replace("ANNA", '"ANNA'), ROW.replace("ANNA", "A,80"), ROW.replace("48.5", "north"), "noise\n"]
    good = [ROW.replace(":30", f":{second}").replace("ANNA", '"NULL, ""A"""') for second in range(40, 44)]
    rows = [row for pair in zip(bad, good, strict=True) for row in pair]
    traffic = read(tmp_path, HEADER + "".join(rows) + ROW[: ROW.index(".25")])
    assert (traffic.time_s - TIME_S).tolist() == [10, 11, 12, 13]
    assert traffic.bad_lines == 5
    assert traffic.ships == {MMSI: Ship(MMSI, 'NULL, "A"', 70, 120)}


def test_far_ships_and_base_stations_only_show_that_the_receiver_worked(tmp_path):
    lines = [position(), position(lat=49.5), position(4, mmsi=2_270_001), position(lat=91, lon=181)]
    text = "\n".join(f"{TIME_S + 60 * minute} {line}" for minute, line in enumerate(lines))
    traffic = read(tmp_path, text, [(0, 0), (48.5, -4.2)], 10_000)
    assert reports(traffic) == ONE
    assert (traffic.heard_s - TIME_S).tolist() == [0, 60, 120, 180]
    assert traffic.nearest_left_out_m == pytest.approx(111_250, abs=50)


def test_a_log_whose_lines_mostly_lack_times_does_not_show_that_the_receiver_worked(tmp_path):
    text = "".join(f"{position()}\n{TIME_S + 60 * minute} {position(mmsi=MMSI + 1)}\n" for minute in range(5))
    traffic = read(tmp_path, text)
    assert traffic.untimed_lines == 5
    assert len(traffic.heard_s) == 0


def test_a_danish_table_gives_types_and_mooring_and_leaves_out_base_stations(tmp_path):
    rows = [
        f"01/06/2023 10:15:30,Class A,{MMSI},48.5,-4.25,Moored,,ANNA,Towing long/wide,30",
        "01/06/2023 10:16:30,Base Station,2190064,48.5,-4.25,Unknown value,,,Undefined,",
    ]
    traffic = read(tmp_path, DANISH + "\n".join(rows))
    assert traffic.moored.tolist() == [True]
    assert math.isnan(traffic.speed_kn[0])
    assert traffic.ships == {MMSI: Ship(MMSI, "ANNA", 32, 30)}
    assert len(traffic.heard_s) == 2


def test_a_ships_details_are_gathered_from_messages_hours_apart(tmp_path):
    lines = [*sentences(24, partno=0, shipname="ANNA"), position(18, speed=102.3)]
    lines += sentences(24, partno=1, ship_type=36, to_bow=8, to_stern=4)
    traffic = read(tmp_path, "\n".join(f"{TIME_S + 3600 * hour} {line}" for hour, line in enumerate(lines)))
    assert traffic.ships == {MMSI: Ship(MMSI, "ANNA", 36, 12)}
    assert math.isnan(traffic.speed_kn[0])


def test_a_name_loses_its_padding_and_cannot_drive_a_terminal(tmp_path):
    assert read(tmp_path, HEADER + ROW.replace("ANNA", "ANNA\xa0\x1bB@@")).ship(MMSI).name == "ANNA ?B"


def test_a_message_in_two_parts_may_have_others_between_them():
    first, second = sentences(5, shipname="ANNA", ship_type=80, to_bow=100, to_stern=20)
    decoder = Decoder()
    assert decoder.feed(first, 1.0) is None
    assert decoder.feed(position(status=5), 2.0).report.moored
    assert decoder.feed(second, 3.0).ship == Ship(MMSI, "ANNA", 80, 120)
    assert decoder.feed(second, 4.0) is None
    assert decoder.bad_lines == 1


@pytest.mark.parametrize(
    "line",
    [
        "$" + summed("GPRMC,101530,A,4830.000,N,00415.000,W,0.1,0,010623,,"),
        "$" + summed("GNGGA,101530,4830.000,N,00415.000,W,1,08,0.9,5,M,47,M,,"),
        "$" + summed("GPGLL,4830.000,N,00415.000,W,101530,A"),
        position(address="AIVDO"),
    ],
)
def test_our_own_position_is_no_ship_and_no_sign_that_the_receiver_works(line):
    message = Decoder().feed(line, TIME_S)
    assert message.own_position == (48.5, -4.25)
    assert message.report is None
    assert not message.is_received


def test_a_gps_with_no_fix_gives_no_position():
    assert Decoder().feed("$" + summed("GPRMC,101530,V,4830.000,N,00415.000,W,0.1,0,010623,,")) is None


def test_a_changed_or_shortened_sentence_never_gives_a_wrong_position():
    chance = random.Random(0)
    decoder = Decoder()
    line = position()
    for _ in range(500):
        place = chance.randrange(1, len(line) - 3)
        letter = chr(ord(line[place]) ^ chance.randrange(1, 64))
        assert decoder.feed(line[:place] + letter + line[place + 1 :], TIME_S) is None
    payload = line.split(",")[5]
    for length in range(len(payload)):
        message = decoder.feed("!" + summed(f"AIVDM,1,1,,A,{payload[:length]},0"), TIME_S)
        assert message is None or message.report[:4] == ONE[0][:4]


def test_ranges_are_right_across_the_date_line():
    assert range_m((0, 179.99), 0, -179.99) == pytest.approx(2224, abs=1)
    assert east_north_m((60, 179.99), 60.01, -179.99) == pytest.approx((1112, 1112), abs=1)


def test_types_take_vtuads_names():
    names = [type_name(written) for written in (52, "31.0", 69, "Tanker", "SAR", 1004, 35, 0, None, "Undefined")]
    assert names == ["tug", "tug", "passengership", "tanker", "rescue", "cargo", *["other"] * 4]


@needs_real_logs
def test_positions_agree_with_ais_catchers_own_decoding():
    decoder = Decoder()
    compared = 0
    for line in (REAL / "AISdata.json").read_text().splitlines():
        theirs, message = json.loads(line), decoder.feed(line)
        if theirs["type"] in (1, 2, 3, 18) and abs(theirs["lat"]) <= 90:
            # AIS-catcher computes in single precision.
            assert range_m((theirs["lat"], theirs["lon"]), message.report.latitude, message.report.longitude) < 1
            assert message.report.mmsi == theirs["mmsi"]
            compared += 1
    assert compared > 800
    assert decoder.bad_lines == 0


@needs_real_logs
def test_a_real_marinecadastre_table_is_read_row_for_row():
    path = REAL / "test_data_noaa_20230101.csv"
    rows = csv.DictReader(path.read_text().splitlines())
    expected = [
        (datetime.fromisoformat(row["BaseDateTime"] + "Z").timestamp(), int(row["MMSI"]), float(row["LAT"]))
        for row in rows
    ]
    assert np.array(reports(read_ais(path)))[:, :3] == pytest.approx(np.array(sorted(expected)), abs=1e-9, rel=0)


@needs_real_logs
@pytest.mark.parametrize(
    ("name", "day", "least_reports"),
    [
        ("clean_df.csv", "2021-09-07", 98),
        ("small_cb_example.txt", "2012-12-05", 4),
        ("stream_example.txt", "2010-06-11", 2900),
        ("test_data_20211101.nm4", "2021-11-01", 900),
    ],
)
def test_real_logs_are_read_with_their_dates(name, day, least_reports):
    traffic = read_ais(REAL / name)
    assert datetime.fromtimestamp(traffic.time_s[0], UTC).date().isoformat() == day
    assert len(traffic) >= least_reports


@needs_real_logs
def test_a_real_log_with_no_times_says_so():
    with pytest.raises(UatrError, match="no times"):
        read_ais(REAL / "nmea_data_sample.txt")
