"""Each layout goes through `uatr features`, and is checked in the run folder that comes out."""

import json
import shutil

import numpy as np
import openpyxl
import pytest
import soundfile
from published import SCENARIOS, write_vtuad_clips
from support import SHARED, needs_real_audio, noise, refusal, uatr, write_audio, write_files, write_text

from uatr.audio.spans import read_spans
from uatr.features.prepare import recordings_at
from uatr.workflow.recipe import recipe_from
from uatr.workflow.run import Run


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


def features(data, recipe=""):
    folder = data.with_name("run")
    uatr("features", data, "--run", folder, "--recipe", write_text(data.with_name("recipe.toml"), recipe), "--jobs", 1)
    return Run.open(folder)


def vessels(run):
    return sorted((item.label, item.vessel) for item in run.store.recordings)


def test_class_folders_with_vessel_folders_name_the_vessels(data):
    write_files(
        data / "download", ["Tug/Ana/1.wav", "Tug/Ana/2.WAV", "tug /Bo/1.flac", "Cargo/v1/a.wav", "Cargo/v2/a.wav"], 9
    )
    run = features(data)
    assert vessels(run) == [("cargo", "cargo/v1"), ("cargo", "cargo/v2"), ("tug", "ana"), ("tug", "ana"), ("tug", "bo")]
    assert run.protocol([run.split]).title == "unseen vessels"


def test_nameless_files_that_are_adjacent_in_time_stay_together_and_are_not_called_unseen_vessels(data):
    stamps = ["20240501_100000", "20240501_100500", "20240501_180000", "20240502_100000"]
    write_files(data, [f"{label}/{stamp}.wav" for label in ("tug", "background") for stamp in stamps], 9)
    run = features(data)
    groups = [item.group for item in run.store.recordings]
    assert [groups.index(group) for group in groups] == [0, 0, 0, 3, 4, 4, 6, 7]
    assert run.protocol([run.split]).split == "group"
    assert "unseen vessels" not in run.protocol([run.split]).headline()


def test_ready_made_sides_are_used_only_when_asked_for_and_marked_if_they_leak(data):
    write_files(
        data,
        [
            f"{partition}/{label}/{label} {name}/{partition}.wav"
            for partition in ("train", "val", "test")
            for label in "ab"
            for name in ("x", "y", "z")
        ],
    )
    run = features(data)
    assert not run.protocol([run.split]).leaks
    run = features(data, '[split]\nby = "given"')
    assert {run.store.recordings[piece.recording].name[:4] for piece in run.split.test} == {"test"}
    assert "LEAKS" in run.protocol([run.split]).headline()


def test_a_recipe_renames_merges_and_drops_classes(data):
    write_files(data, [f"{label}/{n}.wav" for label in ("Ferry", "liner", "tug", "other", "unknown") for n in "12"], 9)
    run = features(data, '[data]\nrename = { ferry = "Passenger", Liner = "passenger" }\ndrop = ["Other"]')
    assert [item.label for item in run.store.recordings] == ["passenger"] * 4 + ["tug"] * 2


def test_a_manifest_gives_stretches_and_subsets(data):
    write_files(data, ["a.wav", "b.wav"], 30)
    rows = "a.wav,tug,v1,0,10,near\na.wav,cargo,v2,12,30,near\nb.wav,tug,v3,,,far\n"
    write_text(data / "manifest.csv", f"path,label,vessel,start_s,end_s,subset\n{rows}")
    assert [stored.audio.seconds for stored in features(data, '[data]\nsubsets = ["near"]').store.stored] == [10, 18]


def test_vtuad_whole_recordings_of_several_scenarios(data):
    for number, scenario in enumerate(SCENARIOS[:2]):
        write_audio(data / scenario / "vessel/1.wav", noise(9, number))
        write_audio(data / scenario / "background/1.wav", noise(9, 5 + number))
        rows = "tug,9,./vessel/1.wav,16000,52.0,20170601,316001.0\n"
        rows += f"background,9,./background/1.wav,16000,0,2017060{number + 1},0\n"
        write_text(
            data / scenario / "metadata.csv", f"label,duration_sec,path,sample_rate,class_code,date,MMSI\n{rows}"
        )
    found = [(item.subset, item.unit) for item in features(data).store.recordings]
    assert found == [
        ("S1", "background on 2017-06-01"),
        ("S1", "316001"),
        ("S2", "background on 2017-06-02"),
        ("S2", "316001"),
    ]


@pytest.mark.parametrize("real", [False, pytest.param(True, marks=needs_real_audio)])
def test_vtuad_clips_are_joined_back_into_the_original_audio(data, real):
    paths = sorted(SHARED.glob("shipsear/liner/*"))[:3]
    originals = (
        [soundfile.read(path, 14 * 16000, dtype="float32")[0] for path in paths]
        if real
        else [noise(14, n) for n in range(3)]
    )
    write_vtuad_clips(
        data / SCENARIOS[0], list(zip(("tug", "tug", "cargo"), (1, 2, 3), originals, strict=True)), missing={(1, 5)}
    )
    joined = {
        (item.vessel, len(item.spans)): np.concatenate(list(read_spans(item.spans)[1]))
        for item in features(data).store.recordings
    }
    expected = {
        ("1", 14): originals[0],
        ("2", 5): originals[1][:80_000],
        ("2", 8): originals[1][96_000:],
        ("3", 14): originals[2],
    }
    np.testing.assert_equal(joined, expected)


def test_vtuad_clips_that_two_recordings_could_own_are_not_joined(data):
    write_vtuad_clips(data, [("tug", 1, noise(6, 1)), ("tug", 1, noise(6, 2)), ("cargo", 2, noise(6, 3))])
    for table in data.glob("*/metadata.csv"):
        table.write_text(table.read_text().replace("20170602", "20170601").replace(str(9 + 1 / 7), "9.0"))
    found = recordings_at(data, recipe_from({}))
    assert [item.label for item in found.recordings] == ["cargo"]
    assert "ambiguous" in found.warnings[0]


def test_uniqueship_is_read_once_though_every_fold_lists_it(data):
    rows = {}
    for number, partition in enumerate(("train", "validation", "test")):
        names = [
            f"audio/{label}/2022041{number}T200340.000Z_2022041{number}T200345.000Z.wav"
            for label in ("tug", "background")
        ]
        write_files(data, names, 5)
        rows[partition] = (
            f"tug,../{names[0]},5,16000,2022041{number},31600{number},H1,\nbackground,../{names[1]},5,16000,2022041{number},0,H1,\n"
        )
    for fold in (1, 2):
        for partition, text in rows.items():
            write_text(
                data / f"fold_{fold}/metadata_5s_{partition}.csv",
                f"label,path,duration_sec,sample_rate,date,MMSI,hydrophone,x\n{text}",
            )
    assert vessels(features(data)) == [("background", "")] * 3 + [("tug", f"31600{n}") for n in range(3)]
    assert len(features(data, '[split]\nby = "given"').split.test) == 2


def test_deepship_in_both_forms_takes_vessels_from_its_metafiles(data):
    write_files(
        data, ["Cargo/1.wav", "Cargo/2.wav", "Passenger/20170103a-4/101500.wav", "Passenger/20170109-9/9.wav"], 9
    )
    write_text(
        data / "Cargo/cargo-metafile", "1,70, ALPHA ,20170101,101500,9,1.2,\r\n2,70,BETA,20170102,101500,9,1.2,\r\n"
    )
    write_text(data / "Passenger/passengership-metafile", "4,60,GAMMA,20170103,101500,9,1.2,\r\n")
    assert vessels(features(data)) == [
        ("cargo", "alpha"),
        ("cargo", "beta"),
        ("passengership", ""),
        ("passengership", "gamma"),
    ]


@needs_real_audio
def test_every_path_of_the_full_deepship_is_assigned(data):
    paths = (SHARED / "deepship-full-paths.txt").read_text().split()
    for path in paths:
        write_text(data / path, "")
    for metafile in SHARED.glob("deepship/**/*-metafile"):
        shutil.copy(metafile, data)
    found = recordings_at(data, recipe_from({})).recordings
    assert len(found) == len(paths) == 609
    assert all(item.unit for item in found)
    assert sum(bool(item.vessel) for item in found) >= 573


def test_shipsear_takes_classes_and_vessels_from_its_spreadsheet(data):
    rows = [
        (6, "Mar de Onza", "Passengers", "6__10_07_13_marDeOnza.wav"),
        (7, "Mar de Onza (leaving)", "Passengers", "7__10_07_13_marDeOnza_Sale.wav"),
        (15, 'Tug "Ana"', "Tugboat", "15__10_07_13_ana.wav"),
        (81, "Wind", "Natural ambient noise", "81__E__viento.wav"),
    ]
    write_files(data, [row[3] for row in rows], 9)
    assert "shipsEar.xlsx" in refusal("inspect", data)
    book = openpyxl.Workbook()
    for row in [("ID", "Name", "Type", "Filename"), *rows]:
        book.active.append(row)
    book.save(data / "shipsEar.xlsx")
    assert vessels(features(data)) == [
        ("background", ""),
        ("ferry", "mar de onza"),
        ("ferry", "mar de onza"),
        ("workboat", "ana"),
    ]


RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tAnnotation\n" + "".join(
    f"{n}\t{view} 1\t1\t{row}\n"
    for n, row in enumerate(["5\t15\tTug", "20\t30\tcargo", "30\t35\tunknown"])
    for view in ("Waveform", "Spectrogram")
)
AUDACITY = "5.000000\t15.000000\tTug\n\\\t50.0\t900.0\n20,000000\t30,000000\tcargo\n30\t35\tno_signal\n"


@pytest.mark.parametrize(("name", "text"), [("day.Table.1.selections.txt", RAVEN), ("day.txt", AUDACITY)])
def test_annotations_leave_unlabelled_time_out_unless_it_is_asked_for(data, name, text):
    write_files(data, ["day.wav"], 45)
    write_text(data / name, text)

    def stretches(recipe):
        return [
            (item.spans[0].start_s, item.spans[0].end_s, item.label) for item in features(data, recipe).store.recordings
        ]

    labelled = [(5, 15, "tug"), (20, 30, "cargo")]
    assert stretches("") == labelled
    quiet = [(0, 5, "background"), (15, 20, "background"), (35, None, "background")]
    assert stretches('[data]\nunlabelled = "background"') == sorted(labelled + quiet)


def test_inspect_names_everything_that_would_spoil_a_result(data):
    write_files(data, ["a.wav", "b.wav", "c.wav"])
    shutil.copy(data / "a.wav", data / "copy.wav")
    write_audio(data / "silent.wav", np.zeros(80_000))
    write_audio(data / "loud.wav", np.clip(30 * noise(5, rate_hz=32000), -1, 1), 32000)
    rows = "a.wav,tug,ana,train\nb.wav,tug,ana,test\nc.wav,tug,,train\ncopy.wav,tug,bo,train\n"
    rows += "silent.wav,tug,bo,train\nloud.wav,cargo,cy,train"
    write_text(data / "manifest.csv", f"path,label,vessel,split\n{rows}")
    found = json.loads(uatr("inspect", data, "--json", "--jobs", 1).out)
    assert found["layout"] == "manifest"
    assert found["classes"]["tug"] == {"recordings": 4, "groups": 3, "vessels": 2, "seconds": 18}
    assert found["skipped"] == ["silent.wav is silent: every sample is the same."]
    causes = [
        "same audio",
        "own split leaks",
        "Too few",
        "No class means no vessel",
        "name no vessel",
        "clipped",
        "gives the class away",
    ]
    assert [cause for cause in causes if cause not in " ".join(found["warnings"])] == []
    said = uatr("features", data, "--run", data.with_name("run"), "--jobs", 1).err
    assert all(warning in said for warning in found["warnings"])


@needs_real_audio
def test_real_recorders_files_give_features_or_the_right_message(data):
    shutil.copytree(SHARED / "deepship", data)
    assert all(item.vessel for item in features(data).store.recordings)
    own = data.with_name("own")
    shutil.copytree(SHARED / "recorders", own / "a")
    write_files(own, ["b/1.wav"], 9)
    run = features(own)
    skipped = (run.folder / "skipped.txt").read_text().splitlines()
    audio = [path for path in own.rglob("*") if path.suffix.lower() in (".wav", ".flac", ".aif", ".aiff")]
    assert len(audio) >= 5
    assert len(run.store.recordings) + len(skipped) == len(audio)
    assert all("less than one 4 s window" in line for line in skipped)
    assert all(soundfile.info(own / line.partition(" gives")[0]).duration < 4 for line in skipped)
