import shutil
from pathlib import Path

import pytest
from support import read_csv, read_json, refusal, uatr, write_files, write_text

from uatr.audio.spans import Span
from uatr.base.errors import UatrError
from uatr.datasets.recordings import DataSet, Recording
from uatr.datasets.several_sets import told_apart
from uatr.datasets.splits import units_of
from uatr.workflow.run import Run


@pytest.fixture
def old(tmp_path):
    tugs = [f"Tug/{vessel}/a.wav" for vessel in ("224000001", "ana", "boat 1")]
    write_files(tmp_path / "old", [*tugs, *(f"background/{number}.wav" for number in range(3))])
    return tmp_path / "old"


@pytest.fixture
def site(tmp_path):
    write_files(tmp_path / "site", ["p.wav", "q.wav", "r.wav"])
    rows = "path,label,mmsi\np.wav,tug,224000001\nq.wav,tug,224000002\nr.wav,ferry,224000003\n"
    return write_text(tmp_path / "site/manifest.csv", rows).parent


def features(run, *sets):
    return uatr("features", *sets, "--run", run, "--jobs", 1)


def units(run):
    store = Run.open(run).store
    return [{store.recordings[piece.recording].name for piece in unit} for unit in units_of(store, "vessel")]


def test_a_set_of_another_layout_is_added_and_only_its_features_are_computed(old, site, tmp_path):
    run = tmp_path / "run"
    features(run, old)
    assert (read_json(run / "run.json")["format"], read_json(run / "features.json")["format"]) == (1, 2)
    said = features(run, old, site).out
    assert "9 recordings ready (3 newly computed)" in said
    assert [line.split()[0] for line in said.splitlines() if "tug" in line][:2] == ["old", "site"]
    assert "whatever their case: tug." in said
    assert {row["label"] for row in read_csv(run / "split.csv")} == {"background", "ferry", "tug"}
    assert {"old/Tug/224000001/a.wav", "site/p.wav"} in units(run)
    assert "9 recordings ready (0 newly computed)" in features(run).out
    assert "6 recordings ready (0 newly computed)" in features(run, old).out


def test_the_same_audio_in_two_sets_stays_on_one_side(old, site, tmp_path):
    shutil.copy(old / "Tug/ana/a.wav", site / "q.wav")
    assert "old/Tug/ana/a.wav = site/q.wav" in features(tmp_path / "run", old, site).err
    assert {"old/Tug/ana/a.wav", "site/q.wav"} in units(tmp_path / "run")


def test_a_set_given_twice_counts_once_and_one_inside_another_is_refused(old, tmp_path):
    (tmp_path / "link").symlink_to(old)
    assert "6 recordings ready" in features(tmp_path / "run", old, tmp_path / "link").out
    assert "more_data" not in read_json(tmp_path / "run/run.json")
    assert "is inside" in refusal("features", old / "Tug", old, "--run", tmp_path / "run")


def test_rows_that_two_manifests_list_count_once(old, site, tmp_path):
    copy = shutil.copy(site / "manifest.csv", site / "copy.csv")
    outcome = features(tmp_path / "run", old, site / "manifest.csv", copy)
    assert "9 recordings ready" in outcome.out
    assert "3 recordings are in an earlier data set" in outcome.err


def test_a_set_that_has_gone_is_used_as_stored_and_the_others_are_still_checked(old, site, tmp_path):
    run = tmp_path / "run"
    features(run, old, site)
    shutil.rmtree(site)
    assert f"{site} does not exist" in refusal("features", "--run", run)
    assert len(Run.open(run).store.recordings) == 9
    write_files(old, ["Tug/ana/b.wav"])
    with pytest.raises(UatrError, match="old has changed"):
        Run.open(run)


def joined_units(field, name, files):
    sets = [
        DataSet("manifest", [Recording("a", (Span(file, start_s),), "tug", **{field: name})])
        for start_s, file in enumerate(files)
    ]
    paths = [Path(f"/sea/{number}/data") for number in range(len(files))]
    return [item.unit for data in told_apart(paths, sets).values() for item in data.recordings]


@pytest.mark.parametrize(
    ("field", "name", "is_one"),
    [
        *(("vessel", name, True) for name in ("224000001", "9074729", "mar de onza", "pirata 2")),
        *(("vessel", name, False) for name in ("1", "b", "tug/boat 2", "tug_1")),
        ("group", "background on 2024-05-01", True),
        *(("group", name, False) for name in ("1", "tug/day1", "tug from tug/a.wav")),
    ],
)
def test_a_name_ties_two_sets_only_if_it_means_something_outside_them(field, name, is_one):
    first, second = joined_units(field, name, ["/a.wav", "/b.wav"])
    assert first == name
    assert (first == second) == is_one


def test_a_number_that_two_sets_give_to_one_file_ties_those_two():
    first, second, third = joined_units("group", "1", ["/a.wav", "/b.wav", "/b.wav"])
    assert first != second == third
