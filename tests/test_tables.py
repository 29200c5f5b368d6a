import openpyxl
import pytest
from support import write_files, write_text

from uatr import UatrError
from uatr.audio.spans import Span
from uatr.features.prepare import recordings_at
from uatr.workflow.recipe import recipe_from

CLEAN = [("Cargo/a.wav", "cargo", "señora", 1.5), ("tug/b c.wav", "tug", "7", 0.0)]
AS_SAVED = {
    "clean": ("path,label,vessel,start_s\nCargo/a.wav,cargo,Señora,1.5\ntug/b c.wav,tug,7,\n", "utf-8"),
    "excel": (
        "path;label;vessel;start_s\r\nCargo/a.wav;cargo;Señora;1,5\r\ntug/b c.wav;tug;7;\r\n;;;\r\n",
        "utf-8-sig",
    ),
    "windows": (
        "path,label,vessel,start_s\r\nCargo\\a.wav,cargo,Señora,1.5\r\nC:\\sea\\tug\\b c.wav,tug,7.0,",
        "cp1252",
    ),
    "unicode text": (
        "path\tlabel\tvessel\tstart_s\r\nCargo/a.wav\tcargo\tSeñora\t1.5\r\ntug/b c.wav\ttug\t7\r\n",
        "utf-16",
    ),
    "typed": (
        ' Path , LABEL, Vessel ,Start_s\n\ncargo/A.WAV , Cargo , SEÑORA,0:00:01.5\n "./tug/b c.wav",tug ,007\n',
        "utf-8",
    ),
    "titled": (
        "Harbour survey, 2026\n\npath,label,vessel,start_s,\nCargo/a.wav,cargo,Señora,1.5,\ntug/b c.wav,tug,7,,\n",
        "utf-8",
    ),
}


def found(path):
    return [(item.spans[0], item.label, item.vessel) for item in recordings_at(path, recipe_from({})).recordings]


@pytest.fixture
def expected(tmp_path):
    write_files(tmp_path, [name for name, *_ in CLEAN], 0.1)
    return [(Span(str(tmp_path / name), start_s), label, vessel) for name, label, vessel, start_s in CLEAN]


@pytest.mark.parametrize("how", AS_SAVED)
def test_a_manifest_reads_the_same_however_it_was_saved(tmp_path, expected, how):
    assert found(write_text(tmp_path / "list.csv", *AS_SAVED[how])) == found(tmp_path) == expected


def test_a_spreadsheet_reads_as_its_csv_does(tmp_path, expected):
    book = openpyxl.Workbook()
    sheet = book.create_sheet()
    for row in (["Survey"], [], ["Path", "Label", "Vessel", "start_s"], list(CLEAN[0]), ["tug/b c.wav", "Tug", 7]):
        sheet.append(row)
    book.save(tmp_path / "manifest.xlsx")
    assert found(tmp_path) == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("path,kind\nCargo/a.wav,cargo\n", "no label column"),
        ("path,label\nCargo/a.wav,\n", "line 2: label is empty"),
        ("path,label,label\nCargo/a.wav,a,b\n", "two label columns"),
        ("path,label\nCargo/a.wav,cargo, big\n", "more cells"),
        ("path,label,start_s\nCargo/a.wav,cargo,soon\n", "not a time"),
        ("path;label;start_s\nCargo/a.wav;cargo;1,500\n", "thousands or a decimal"),
        ("path,label,start_s,end_s\nCargo/a.wav,cargo,5,2\n", "not after"),
        ("path,label,split\nCargo/a.wav,cargo,holdout\n", "split is"),
        ('path,label\nCargo/a.wav,"cargo\ntug/b c.wav,tug\n', "never closed"),
    ],
)
def test_a_table_that_is_wrong_or_ambiguous_names_the_cause(tmp_path, expected, text, words):
    write_text(tmp_path / "manifest.csv", text)
    with pytest.raises(UatrError, match=words):
        found(tmp_path)


@pytest.mark.parametrize("name", ["Зога Лирана", "貨物船", "Señora"])
def test_a_short_utf8_label_file_keeps_its_letters(tmp_path, name):
    write_files(tmp_path, ["day.wav"], 0.1)
    write_text(tmp_path / "day.txt", f"5.125000\t15.500000\t{name}\n2.025e1\t1300.750000\tcargo ship\n")
    assert [(span.start_s, label) for span, label, _ in found(tmp_path)] == [
        (5.125, name.lower()),
        (20.25, "cargo ship"),
    ]


def test_a_damaged_first_label_is_not_taken_for_a_title(tmp_path):
    write_files(tmp_path, ["day.wav"], 0.1)
    write_text(tmp_path / "day.txt", "#VALUE!\t15\ttug\n20\t30\tcargo\n")
    with pytest.raises(UatrError, match="line 1: start is"):
        found(tmp_path)


def test_an_mmsi_is_one_vessel_however_a_spreadsheet_wrote_it(tmp_path):
    forms = ["316001234", "316001234.0", "316,001,234", "316.001.234", "316 001 234"]
    write_files(tmp_path, [f"{n}.wav" for n in range(5)], 0.1)
    write_text(
        tmp_path / "manifest.csv",
        "path;label;mmsi\n" + "".join(f"{n}.wav;tug;{form}\n" for n, form in enumerate(forms)),
    )
    assert [vessel for *_, vessel in found(tmp_path)] == ["316001234"] * 5


def test_paths_from_another_machine_are_matched_by_their_folders_where_names_repeat(tmp_path):
    names = [f"{label}/{vessel}/1.wav" for label in ("tug", "cargo") for vessel in ("a", "b")]
    write_files(tmp_path, names)
    rows = "".join(f"D:\\Sea\\{name.upper()},{name[:-6]}\n" for name in names)
    items = recordings_at(write_text(tmp_path / "m.csv", f"path,label\n{rows}"), recipe_from({})).recordings
    assert sorted((item.name, item.label) for item in items) == sorted((name, name[:-6]) for name in names)
    with pytest.raises(UatrError, match=r"could be cargo/a/1.wav or tug/a/1.wav"):
        recordings_at(write_text(tmp_path / "m.csv", "path,label\na/1.wav,tug"), recipe_from({}))
