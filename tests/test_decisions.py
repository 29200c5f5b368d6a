"""A guess is never a label, and what a person decided reaches the counts and the training data."""

import json
import shutil

import numpy as np
import pytest
from log_support import passage_lines, store
from support import noise, read_csv, refusal, scene, uatr, write_audio

from uatr.audio.spans import Span
from uatr.base.errors import UatrError
from uatr.datasets.layouts import find_recordings
from uatr.datasets.settings import DataSettings
from uatr.survey.decisions import Decision, Decisions
from uatr.survey.label_files import LabelFiles
from uatr.survey.parts import Part, logged_parts, parts_of
from uatr.survey.review.archive_items import archive_items

NAMES = FIRST, SECOND, THIRD = "20270101T000000Z", "20270101T060000Z", "20270101T120000Z"
SETTINGS = DataSettings(no_vessel=("background",), rename={}, drop=(), subsets=(), unlabelled="")
KINDS = pytest.mark.parametrize("kind", ["raven", "audacity"])


class Survey:
    """Three files, each with a tug from 20 s to 60 s."""

    def __init__(self, folder, model):
        self.archive, self.output, self.model = folder / "archive", folder / "out", model
        samples = scene(("background", 20), ("tug", 40), ("background", 40))
        for seed, name in enumerate(NAMES):
            write_audio(self.archive / f"{name}.wav", samples + noise(100, seed) / 200)
        self.analyze()

    def analyze(self, *options):
        return uatr("analyze", self.archive, "--model", self.model, "--output", self.output, "--jobs", 1, *options)

    def move_archive(self):
        self.archive = self.archive.rename(self.archive.with_name("moved"))

    def table(self, kind, name):
        return self.output / kind / (f"{name}.Table.1.selections.txt" if kind == "raven" else f"{name}.txt")

    def retype(self, kind, name, label):
        self.table(kind, name).write_text(self.table(kind, name).read_text().replace("\ttug\n", f"\t{label}\n"))

    def decide(self, verdict, label, name, start_s=20, end_s=60, vessel=""):
        parts = parts_of([Span(str(self.archive / f"{name}.wav"), start_s, end_s)])
        return Decisions(self.output).add(Decision(verdict, label, parts, vessel))

    def events(self):
        return [(row["file"][-20:-4], row["label"], row["checked"]) for row in read_csv(self.output / "events.csv")]


@pytest.fixture
def survey(tmp_path, model):
    return Survey(tmp_path, model)


def labelled(path):
    spans = [(span, item.label) for item in find_recordings(path, SETTINGS).recordings for span in item.spans]
    for span, _ in spans:
        assert span.length_s() > 0
        parts_of([span])  # the audio is where it is said to be
    return [(span.path[-20:-4], span.start_s, span.end_s, label) for span, label in spans]


def test_guesses_are_not_labels_however_they_are_named(survey, tmp_path):
    shutil.copytree(survey.output / "raven", tmp_path / "elsewhere/copy")
    for place in ("out", "out/raven", "out/audacity", "out/events.csv", "out/windows.csv", "elsewhere/copy", "."):
        with pytest.raises(UatrError, match="guesses"):
            labelled(tmp_path / place)
    assert "uatr review" in refusal("features", survey.output, "--run", tmp_path / "run")


@KINDS
def test_a_deleted_table_stays_deleted_until_its_whole_folder_is(survey, kind):
    survey.table(kind, FIRST).unlink()
    survey.analyze()
    survey.move_archive()
    survey.analyze()
    assert not survey.table(kind, FIRST).exists()
    with pytest.raises(UatrError, match="Nothing"):
        labelled(survey.output)
    shutil.rmtree(survey.output / kind)
    survey.analyze()
    assert survey.table(kind, FIRST).exists()


@KINDS
def test_a_table_that_was_found_right_outlives_other_results_and_another_archive(survey, kind):
    (checked := survey.output / kind / "checked").mkdir()
    shutil.move(survey.table(kind, FIRST), checked)
    assert labelled(survey.output / kind) == [(FIRST, 20, 60, "tug")]
    survey.analyze("--min-duration", 90)
    assert survey.events() == [(FIRST, "tug", "added")]
    survey.archive /= f"{SECOND}.wav"
    survey.analyze()
    assert labelled(survey.output) == [(FIRST, 20, 60, "tug")]


@pytest.mark.parametrize("is_first_run", [True, False])
def test_a_kill_leaves_our_tables_as_guesses(survey, monkeypatch, is_first_run):
    if is_first_run:
        shutil.rmtree(survey.output)
    with monkeypatch.context() as patch:
        patch.setattr(LabelFiles, "finish", lambda _: pytest.fail("killed"))
        with pytest.raises(pytest.fail.Exception):
            survey.analyze("--hop", 1)
    for place in (survey.output, survey.output / "raven"):
        with pytest.raises(UatrError, match="guesses"):
            labelled(place)
    assert "edited" not in survey.analyze().err


def test_a_lost_record_leaves_our_tables_as_guesses(survey):
    (survey.output / ".tables.json").unlink()
    assert "edited" not in survey.analyze("--hop", 1).err


@KINDS
def test_corrections_and_decisions_follow_a_moved_archive(survey, kind):
    survey.retype(kind, FIRST, "trawler")
    survey.decide("retyped", "cargo", SECOND)
    survey.move_archive()
    survey.analyze()
    assert labelled(survey.output) == [(FIRST, 20, 60, "trawler"), (SECOND, 20, 60, "cargo")]
    assert survey.events() == [(FIRST, "trawler", "retyped"), (SECOND, "cargo", "retyped"), (THIRD, "tug", "")]


def test_other_audio_of_the_same_name_takes_no_corrections(survey):
    survey.retype("raven", FIRST, "trawler")
    survey.decide("rejected", "", SECOND)
    survey.move_archive()
    for name in (FIRST, SECOND):
        write_audio(survey.archive / f"{name}.wav", scene(("background", 20), ("tug", 40), ("background", 30)))
    survey.analyze()
    assert survey.events() == [(name, "tug", "") for name in NAMES]


@pytest.mark.parametrize("has_deleted", [True, False])
def test_what_was_checked_with_release_0_2_0_still_counts(survey, has_deleted):
    """Its users deleted what they had not checked. Where they deleted nothing, only an edit shows a check."""
    record = survey.output / ".tables.json"
    written = {name: entry[:2] for name, entry in json.loads(record.read_text())["written"].items()}
    record.write_text(json.dumps({"format": 1, "written": written}))
    survey.retype("raven", FIRST, "trawler")
    expected = [(FIRST, 20, 60, "trawler")]
    if has_deleted:
        survey.table("raven", THIRD).unlink()
        expected.append((SECOND, 20, 60, "tug"))
    assert labelled(survey.output / "raven") == expected
    survey.move_archive()
    survey.analyze("--min-duration", 90)
    assert labelled(survey.output / "raven") == expected


def test_decisions_reach_the_counts_of_passages_with_other_edges(survey):
    survey.decide("confirmed", "tug", FIRST, vessel="Ana")
    survey.decide("rejected", "tug", SECOND)
    survey.decide("retyped", "sailboat", THIRD, 80, 95)
    assert "3 passages, besides 1 that you rejected" in survey.analyze("--hop", 1).out
    assert survey.events() == [(FIRST, "tug", "confirmed"), (THIRD, "tug", ""), (THIRD, "sailboat", "added")]
    first, _, added = read_csv(survey.output / "events.csv")
    assert (first["vessel"], added["time"], added["level_db"]) == ("Ana", "2027-01-01T12:01:20.000Z", "")
    assert [row["passages"] for row in read_csv(survey.output / "hourly.csv")] == ["1", "0", "2"]
    counts = {row["label"]: row["passages"] for row in read_csv(survey.output / "summary.csv")}
    assert counts == {"tug": "2", "sailboat": "1"}
    assert "A person has checked 2 of the passages" in (survey.output / "survey.html").read_text()


def test_a_row_deleted_in_a_label_file_is_a_rejected_passage_unless_the_page_says_otherwise(survey):
    for name in (FIRST, SECOND):
        survey.table("audacity", name).write_text("")
    survey.decide("confirmed", "tug", SECOND)
    survey.analyze()
    assert survey.events() == [(SECOND, "tug", "confirmed"), (THIRD, "tug", "")]


def test_a_rejection_trains_as_background_and_a_bare_vessel_gives_no_type(survey):
    survey.decide("confirmed", "vessel", FIRST)
    with pytest.raises(UatrError, match="gives no type"):
        labelled(survey.output)
    survey.decide("confirmed", "tug", SECOND)
    survey.decide("rejected", "tug", SECOND)
    assert labelled(survey.output) == [(SECOND, 20, 60, "background")]
    survey.decide("confirmed", "tug", THIRD, vessel="Ana")
    assert labelled(survey.output) == [(SECOND, 20, 60, "background"), (THIRD, 20, 60, "tug")]
    assert find_recordings(survey.output, SETTINGS).recordings[1].vessel == "ana"


def test_decisions_about_a_log_reach_its_tables_and_label_only_their_own_clips(tmp_path):
    folder = tmp_path / "log"
    store(folder, passage_lines(3), clip_s=5)
    with pytest.raises(UatrError, match="guesses"):
        labelled(folder)
    clips = sorted(f"clips/{path.name}" for path in folder.glob("clips/*.flac"))
    uatr("log", folder, "--output", tmp_path / "out")
    source = read_csv(tmp_path / "out/events.csv")[0]["file"].lstrip("'")
    for number, (verdict, label) in enumerate([("rejected", "tug"), ("retyped", "cargo")]):
        parts = logged_parts("boot", source, 100 * number, 100 * number + 70)
        Decisions(folder).add(Decision(verdict, label, parts, clips=(clips[number],)))
    uatr("log", folder, "--output", tmp_path / "out")
    events = [(row["label"], row["model_label"]) for row in read_csv(tmp_path / "out/events.csv")]
    assert events == [("cargo", "tug"), ("tug", "")]
    found = [(item.spans[0].path, item.label) for item in find_recordings(folder, SETTINGS).recordings]
    assert found == [(str(folder / clips[0]), "background"), (str(folder / clips[1]), "cargo")]


def test_a_store_that_is_cut_anywhere_keeps_its_whole_lines_and_takes_more(tmp_path):
    decisions = Decisions(tmp_path)
    saved = [decisions.add(Decision("confirmed", "tug", (Part(name, 0, 9),))) for name in "abc"]
    whole = decisions.path.read_bytes()
    for length in np.random.default_rng(0).integers(0, len(whole), 30):
        decisions.path.write_bytes(whole[:length])
        later = Decisions(tmp_path).add(saved[0])
        kept = whole[: length + 1].count(b"\n") - 1
        assert Decisions(tmp_path).all() == [*saved[:kept], later]


def test_undoing_a_decision_brings_back_the_one_before(tmp_path):
    decisions, parts = Decisions(tmp_path), (Part("a", 10, 20),)
    first = decisions.add(Decision("retyped", "Cargo", parts))
    second = decisions.add(Decision("rejected", "tug", parts))
    assert Decisions(tmp_path).covering(parts) == second
    assert decisions.covering([Part("a", 0, 100)]) is None  # a long passage is not rejected by a short part of it
    assert decisions.undo() == second
    assert Decisions(tmp_path).covering([Part("a", 0, 100)]) == first


def test_a_newer_or_foreign_store_is_refused(tmp_path):
    for text, words in [('\n{"format": 99}', "format 99"), ("my notes", "not written by uatr")]:
        (tmp_path / "decisions.jsonl").write_text(text)
        with pytest.raises(UatrError, match=words):
            Decisions(tmp_path)


def test_the_page_opens_on_a_survey_with_an_added_passage(survey):
    survey.decide("retyped", "sailboat", THIRD, 80, 95)
    survey.analyze()
    assert "sailboat" in repr(archive_items(survey.output, 1))
