"""The runner's lines, to and from JSON."""

import contextlib
import json
import shutil
import sqlite3

import pytest
from support import ROOT

from uatr.runtime.lines import GapLine, from_json, to_json

GAP = '{"type": "gap", "start_s": 1.0, "end_s": 2.5, "time": null, "reason": "overrun"}'


def test_an_optional_field_is_written_only_when_it_is_set():
    line = GapLine(start_s=1.0, end_s=2.5, time=None, reason="overrun")
    assert to_json(line) == GAP
    line.simulated, line.boot_id = True, "a"
    assert to_json(line) == GAP[:-1] + ', "boot_id": "a", "simulated": true}'


def test_a_field_from_a_later_release_is_ignored():
    assert from_json(json.dumps({**json.loads(GAP), "depth_m": 20})) == from_json(GAP)


@pytest.mark.parametrize("text", ["{", "[]", "7", "{}", '{"type": "gap"}', '{"type": "other"}', '{"type": []}'])
def test_what_is_not_a_whole_line_is_refused(text):
    with pytest.raises(ValueError):
        from_json(text)


@pytest.mark.parametrize("release", sorted(ROOT.glob("tests/stored/*.zip")), ids=lambda path: path.stem)
def test_an_older_releases_lines_are_written_again_to_the_byte(release, tmp_path):
    shutil.unpack_archive(release, tmp_path)
    printed = (tmp_path / "printed.jsonl").read_text().splitlines()
    with contextlib.closing(sqlite3.connect(tmp_path / "log/log.sqlite")) as database:
        logged = [text for (text,) in database.execute("SELECT line FROM lines")]
    assert [to_json(from_json(text)) for text in printed] == printed != []
    assert [to_json(from_json(text), compact=True) for text in logged] == logged != []
