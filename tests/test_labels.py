"""Label tables as people make them, and what a score on them may be called."""

import numpy as np
import pytest
import soundfile
from published import SCENARIOS, write_vtuad_clips
from support import noise, write_audio, write_files, write_text

from uatr import UatrError
from uatr.audio.spans import Span
from uatr.datasets.catalogue import Catalogue
from uatr.datasets.facts import scan_all
from uatr.datasets.joining import without
from uatr.datasets.protocol import protocol_for, protocol_for_other_set, training_fingerprints
from uatr.datasets.splits import Split, make_split
from uatr.features.prepare import recordings_at
from uatr.workflow.recipe import recipe_from

SEQUENCE = "Begin File,End File,File Offset (s),Annotation"


def read(path, **data):
    return recordings_at(path, recipe_from({"data": data}))


def stretches(path, **data):
    return [
        (item.label, *((span.path.rpartition("/")[2][:-4], span.start_s, span.end_s) for span in item.spans))
        for item in read(path, **data).recordings
    ]


def raven(folder, columns, *rows):
    text = "\n".join([f"Channel,Begin Time (s),End Time (s),{columns}", *rows])
    write_text(folder / "a.Table.1.selections.txt", text.replace(",", "\t"))


def catalogue(path):
    items = read(path).recordings
    facts = scan_all([item.spans for item in items])
    return Catalogue(recipe_from({}).front_end, items, facts, [round(100 * one.seconds) - 2 for one in facts])


@pytest.mark.parametrize(
    ("columns", "row"), [(SEQUENCE, "a.wav,c.wav,4"), (SEQUENCE.replace("End File,", ""), "a.wav,4")]
)
def test_a_selection_that_crosses_files_is_one_recording(tmp_path, columns, row):
    write_files(tmp_path, ["a.wav", "b.wav", "c.wav"], 6)
    raven(tmp_path, columns, f"1,4,15,{row},tug")
    assert stretches(tmp_path, unlabelled="background") == [
        ("background", ("a", 0, 4)),
        ("tug", ("a", 4, 6), ("b", 0, 6), ("c", 0, 3)),
        ("background", ("c", 3, None)),
    ]


def test_the_offset_counts_where_every_selection_is_in_the_second_file(tmp_path):
    write_files(tmp_path, ["a.wav", "b.wav"], 6)
    raven(tmp_path, SEQUENCE, "1,7,11,b.wav,b.wav,1,tug")
    assert stretches(tmp_path) == [("tug", ("b", 1, 5))]


def test_each_row_has_its_channel_and_a_ship_on_one_is_not_background_on_another(tmp_path):
    write_audio(tmp_path / "a.wav", np.c_[noise(9), noise(9, 1)])
    raven(tmp_path, "Annotation", "1,0,3,tug", "2,3,6,cargo")
    found = read(tmp_path, unlabelled="background").recordings
    assert [(item.label, item.spans[0].start_s, item.spans[0].channel) for item in found] == [
        ("tug", 0, 1),
        ("cargo", 3, 2),
        ("background", 6, 1),
        ("background", 6, 2),
    ]


@pytest.mark.parametrize("columns", ["type,Sound type", "type,Species", "Annotation,Source"])
def test_the_class_is_in_the_only_filled_column(tmp_path, columns):
    write_files(tmp_path, ["a.wav"])
    raven(tmp_path, f"{columns},Notes,Peak Freq (Hz)", "1,0,4,,tug,loud,1.2e3")
    assert stretches(tmp_path) == [("tug", ("a", 0, 4))]


def test_the_recipe_chooses_between_two_filled_columns(tmp_path):
    write_files(tmp_path, ["a.wav"])
    raven(tmp_path, "Quality,Sound type", "1,0,4,good,tug")
    with pytest.raises(UatrError, match="Quality or Sound type"):
        read(tmp_path)
    assert stretches(tmp_path, label_column="sound type") == [("tug", ("a", 0, 4))]


def test_a_point_label_is_named_and_its_file_is_not_background(tmp_path):
    write_files(tmp_path, ["a.wav", "b.wav"])
    write_text(tmp_path / "a.txt", "2.0\t2.0\ttug\n")
    write_text(tmp_path / "b.txt", "0.0\t2.0\ttug\n")
    assert stretches(tmp_path, unlabelled="background") == [("tug", ("b", 0, 2)), ("background", ("b", 2, None))]
    assert "stretches of a.wav" in read(tmp_path).warnings[0]


def test_time_that_a_manifest_gives_to_two_classes_is_left_out(tmp_path):
    write_text(tmp_path / "m.csv", "path,label,start,end\na.wav,tug,0,20\na.wav,cargo,10,\n")
    assert stretches(tmp_path) == [("tug", ("a", 0, 10)), ("cargo", ("a", 20, None))]


def test_what_is_left_of_a_span_is_exactly_what_no_other_covers():
    def seconds(spans):
        return sorted(second for span in spans for second in range(span.start_s, span.end_s))

    random = np.random.default_rng(0)
    for _ in range(200):
        span, *others = (Span("a", *sorted(random.choice(30, 2, replace=False))) for _ in range(4))
        assert seconds(without(span, others)) == sorted(set(seconds([span])) - set(seconds(others)))


def test_manifest_rows_that_continue_one_another_are_joined(tmp_path):
    first, second, later = (f"20240501_1000{second}" for second in ("00", "03", "09"))
    write_files(tmp_path, [f"{name}.wav" for name in (first, second, later)], 3)
    rows = [f"{first}.wav,1,2", f"{first}.wav,2,3", f"{second}.wav,,", f"{later}.wav,,"]
    write_text(tmp_path / "m.csv", "path,start,end,label,vessel\n" + "".join(f"{row},tug,ana\n" for row in rows))
    assert stretches(tmp_path) == [("tug", (first, 1, 3), (second, 0, None)), ("tug", (later, 0, None))]


def test_one_class_alone_keeps_its_vessels_and_unread_recordings_are_named(tmp_path):
    write_files(tmp_path, ["tug/ana/1.wav", "tug/bo/1.wav"], 0.1)
    write_text(tmp_path / "tug/bo/2.sud", "x")
    data = read(tmp_path)
    assert [(item.label, item.vessel) for item in data.recordings] == [("tug", "ana"), ("tug", "bo")]
    assert [cause.split()[0] for cause in data.skipped] == ["tug/bo/2.sud"]


@pytest.mark.parametrize("name", ["{0}/metadata_{0}.csv", "{0}/{0}.csv", "metadata_{0}.csv", "{0}.csv"])
def test_vtuad_is_known_by_every_name_of_its_tables(tmp_path, name):
    for scenario in SCENARIOS[:2]:
        write_vtuad_clips(tmp_path / scenario, [("tug", 1, noise(5)), ("cargo", 2, noise(5, 1))])
    expected = read(tmp_path).recordings
    for table in list(tmp_path.glob("*/*/metadata.csv")):
        table.rename(table.parents[1] / name.format(table.parent.name))
    assert sorted((item.label, item.subset, len(item.spans)) for item in read(tmp_path).recordings) == sorted(
        (item.label, item.subset, 5) for item in expected
    )


def test_vtuad_clips_are_joined_though_one_table_spells_dates_and_labels_differently(tmp_path):
    write_vtuad_clips(tmp_path, [("tug", 1, noise(10))])
    table = tmp_path / "train/metadata.csv"
    table.write_text(table.read_text().replace("20170601", "20170601.0").replace("tug", "TUG"))
    assert [len(item.spans) for item in read(tmp_path).recordings] == [10]


@pytest.mark.parametrize(
    "folder",
    ["2024/05/01", "10Jul2013", "day3", "Site_B", "ch2", "deployment 4", "07", "May 2024", "240501", "2024-05-01_am"],
)
def test_a_folder_that_sorts_files_is_no_vessel(tmp_path, folder):
    write_files(tmp_path, [f"tug/{folder}/1.wav", f"tug/{folder}/Mar de Onza/1.wav", "cargo/316001234/1.wav"], 0.1)
    assert sorted(item.vessel for item in read(tmp_path).recordings) == ["", "316001234", "mar de onza"]


def test_a_name_under_several_classes_does_not_give_unseen_vessels(tmp_path):
    write_files(tmp_path, [f"{label}/{site}/1.wav" for label in ("tug", "cargo") for site in ("vigo", "cork", "oban")])
    found, recipe = catalogue(tmp_path), recipe_from({})
    protocol = protocol_for(found, [make_split(found, recipe.split)], recipe, simulated=False)
    assert protocol.title == "held-out groups of recordings"


@pytest.mark.parametrize("column", ["date", "group"])
def test_a_day_is_one_group_however_it_is_spelt(tmp_path, column):
    days = ["2013-07-10", "20130710", "10Jul2013", "10/07/2013", "7/10/13", "July 10, 2013", "2013.7.10", "2013-07-11"]
    rows = "".join(f"{number}.wav;background;{day}\n" for number, day in enumerate(days))
    groups = [item.group for item in read(write_text(tmp_path / "m.csv", f"path;label;{column}\n{rows}")).recordings]
    assert [groups.index(group) for group in groups] == [0] * 7 + [7]


def test_shipsear_s_dredger_is_one_vessel(tmp_path):
    write_files(tmp_path, ["80__04_10_12_adricristuy.wav", "93__A__Draga_1.wav", "96__A__Draga_4.wav"], 0.1)
    write_text(tmp_path / "shipsEar.csv", "ID,Name,Type\n80,Adricristuy,Dredger\n93,Draga 1,Dredger\n96,Draga,Dredger")
    assert [item.vessel for item in read(tmp_path).recordings] == ["adricristuy"] * 3


@pytest.mark.parametrize(("name", "leaks"), [("a.wav", True), ("copy.flac", True), ("b.wav", False)])
def test_a_later_stretch_of_a_file_that_was_learnt_from_leaks(tmp_path, name, leaks):
    write_files(tmp_path, ["a.wav", "b.wav"], 10)
    write_audio(tmp_path / "copy.flac", soundfile.read(tmp_path / "a.wav", dtype="int16")[0])
    trained = catalogue(write_text(tmp_path / "old.csv", "path,label,start,end\na.wav,tug,0,5\n"))
    learnt = training_fingerprints(trained, trained.whole())
    tested = catalogue(write_text(tmp_path / "new.csv", f"path,label,start,end\n{name},tug,5,10\n"))
    assert protocol_for_other_set(tested.scanned(), learnt, simulated=False).leaks == leaks
    split = Split([], [], tested.whole())
    assert protocol_for(tested, [split], recipe_from({}), simulated=False, learnt=learnt).leaks == leaks
