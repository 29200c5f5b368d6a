import dataclasses
import shutil

import numpy as np
import pytest
from published import SCENARIOS, write_vtuad_clips
from support import (
    ROOT,
    SHARED,
    needs_real_audio,
    noise,
    read_csv,
    read_json,
    refusal,
    scene,
    uatr,
    write_audio,
    write_text,
)

from uatr.audio.spans import Span
from uatr.datasets.protocol import EvaluationProtocol
from uatr.datasets.recordings import Recording
from uatr.evaluation import figures
from uatr.evaluation.metrics import scores
from uatr.evaluation.predictions import Predictions
from uatr.evaluation.report import Report, Result
from uatr.evaluation.robustness import with_noise
from uatr.evaluation.waveforms import samples_of
from uatr.frontend.whole import first_window
from uatr.simulation.demo import simulate
from uatr.workflow.compare import Plan
from uatr.workflow.run import Run


def predictions(labels, said_by_vessel):
    """From each vessel's class and the classes that its windows were given."""
    recordings = [
        Recording(f"{n}.wav", (Span(""),), labels[truth], vessel=str(n)) for n, (truth, _) in enumerate(said_by_vessel)
    ]
    rows = np.array([(n, said) for n, (_, windows) in enumerate(said_by_vessel) for said in windows])
    probabilities = (0.8 * np.eye(len(labels))[rows[:, 1]] + 0.2 / len(labels)).astype(np.float32)
    return Predictions(
        labels, recordings, rows[:, 0], 4.0 * np.arange(len(rows)), probabilities, np.zeros(len(rows), bool)
    )


def test_scores_are_those_worked_out_by_hand():
    found = predictions(["background", "tug"], [(0, [0] * 6), (1, [1, 1, 1]), (1, [0])])
    result = scores(found, ["background"])
    expected = {
        "accuracy": 0.9,
        "balanced_accuracy": 0.875,
        "vessel_recall": 0.75,
        "kappa": 0.36 / 0.46,
        "calibration_error": 0,
    }
    assert {name: result[name] for name in expected} == pytest.approx(expected, abs=1e-6)
    assert result["macro_f1"] == pytest.approx((12 / 13 + 6 / 7) / 2)
    assert scores(found.per_recording(), [])["accuracy"] == pytest.approx(2 / 3)


def test_intervals_come_from_vessels_and_not_from_windows():
    def result(windows, vessels):
        return scores(
            predictions(["a", "b"], [(n % 2, [n % 2 if n % 5 else 1 - n % 2] * windows) for n in range(vessels)]), []
        )

    assert result(1, 10)["intervals"] == result(100, 10)["intervals"]
    assert np.ptp(result(1, 10)["intervals"]["accuracy"]) > 0.4
    many = result(1, 4000)
    for name, interval in many["intervals"].items():
        assert np.ptp(interval) < 0.06
        assert np.mean(interval) == pytest.approx(many[name], abs=0.005)


def test_the_demos_metrics_hold_every_part_and_say_simulated(demo):
    metrics = read_json(demo / "metrics.json")
    assert (metrics["split"], metrics["simulated"], metrics["leaks"]) == ("vessel", True, False)
    assert min(metrics[name] for name in ("accuracy", "balanced_accuracy", "kappa", "macro_f1")) > 0.8
    assert (
        metrics["exported"]["count"] == metrics["count"] == sum(one["count"] for one in metrics["per_class"].values())
    )
    assert metrics["noise"][0]["vessel_recall"] > metrics["noise"][-1]["vessel_recall"]
    assert metrics["events"]["found"] >= 6
    assert metrics["events"]["false_alarms"] == 0


def test_noise_is_mixed_at_the_stated_ratio_into_the_windows_own_audio(demo):
    signal = noise(4, 1)
    assert 20 * np.log10(signal.std() / (with_noise(signal, 7 * noise(4, 2), 5) - signal).std()) == pytest.approx(
        5, abs=0.01
    )
    store = Run.open(demo).store
    window = store.windows(store.whole())[2]
    again = first_window(samples_of(store, window), 16000, store.settings)["envelope"]
    assert np.abs(20 * np.log10(again / store.read(window.recording, window.start)["envelope"]))[10:-3].mean() < 0.05


@pytest.mark.xdist_group("browser")
@pytest.mark.parametrize("count", [2, 12])
def test_the_report_stands_alone_and_keeps_names_as_text(browser, tmp_path, count):
    labels = ["<script>alert(1)</script>", "$x^$ 貨物船", *(f"class number {n}" for n in range(count - 2))]
    random = np.random.default_rng(0)
    found = predictions(
        labels, [(n % count, [n % count] * 5 + [*random.integers(count, size=3)]) for n in range(3 * count)]
    )
    result = Result(
        "Model", EvaluationProtocol("window", "random windows", "Why.", True, True, {"a": 3}, False), found, ()
    )
    drawn = {
        "embedding": figures.embedding(
            found.probabilities + random.normal(0, 0.1, found.probabilities.shape), found.truth, labels
        )
    }
    Report([result], figures=drawn).write(tmp_path, result)
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert page.locator("script").count() == 0
    assert page.locator("td", has_text=labels[0]).count() > 0
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 5
    assert all("LEAKS" in caption for caption in page.locator("figcaption").all_inner_texts())


def test_an_exported_model_is_scored_on_another_set_and_knows_what_it_has_heard(model, demo, tmp_path):
    data = tmp_path / "data"
    for folder, label in (("tug/new", "tug"), ("cargo/other", "cargo"), ("whale/x", "background")):
        write_audio(data / folder / "1.wav", simulate(label, 70, 0, 12))
    uatr("score", data, "--model", model, "--output", tmp_path / "out")
    metrics = read_json(tmp_path / "out/metrics.json")
    assert (metrics["count"], metrics["accuracy"], metrics["leaks"]) == (6, 1, False)
    assert "whale" in metrics["labels_given"]
    run = Run.open(demo)
    shutil.copy(run.store.recordings[run.split.train[-1].recording].spans[0].path, data / "tug/new/renamed.wav")
    assert "LEAKS" in uatr("score", data, "--model", model, "--output", tmp_path / "out").out


def test_the_vtuad_plan_runs_on_a_small_copy_of_that_layout_and_resumes(tmp_path):
    for number, scenario in enumerate(SCENARIOS[:2]):
        recordings = [
            (label, 100 * kind + vessel + 1, simulate(label, vessel, number, 12))
            for kind, label in enumerate(("tug", "cargo"))
            for vessel in range(3)
        ]
        write_vtuad_clips(tmp_path / "vtuad" / scenario, recordings)
    shipped = (ROOT / "pipelines/paper-vtuad.toml").read_text()
    small = (
        shipped.replace('"S1", "S2", "S3"', '"S1"')
        .replace("vessel = 5", "vessel = 2")
        .replace('"mfcc", "morse", "morlet", "log-mel", ', "")
    )
    brief = "training = { epochs = 1, refit_epochs = 0, min_epoch_windows = 0 }\nnetwork.width = 0.1\nbase ="
    plan = write_text(tmp_path / "small.toml", small.replace("base =", brief))
    command = "compare", tmp_path / "vtuad", "--plan", plan, "--run", tmp_path / "run", "--jobs", 1
    first = uatr(*command)
    assert "Accuracy by subset" in first.out
    rows = read_csv(tmp_path / "run/compare/results/small/results.csv")
    assert [(row["subset"], row["recipe"], "LEAKS" in row["split"]) for row in rows] == [
        (subset, recipe, leaks)
        for subset in ("S1", "combined")
        for leaks in (True, False)
        for recipe in ("paper", "fleet", "tree control")
    ]
    assert "t-SNE" in (tmp_path / "run/compare/results/small" / rows[-3]["report"]).read_text()
    next(
        path for path in tmp_path.glob("run/compare/folds/*/result.json") if not path.with_name("model.keras").exists()
    ).unlink()
    second = uatr(*command)
    assert "1 of 18 folds are still to be trained" in second.err
    assert second.out == first.out


@pytest.mark.parametrize("path", sorted(ROOT.glob("pipelines/*.toml")), ids=lambda path: path.name)
def test_every_shipped_plan_is_valid(path):
    assert Plan.read(path).variants()


def test_a_plan_with_a_misspelt_key_is_refused_before_any_work(small_set, tmp_path):
    plan = write_text(tmp_path / "plan.toml", "[recipes.a]\n[recipes.b]\ntraining.epocs = 2")
    assert "Row b" in refusal("compare", small_set, "--plan", plan, "--run", tmp_path / "run")
    assert not list(tmp_path.glob("run/compare/features/*"))


@needs_real_audio
def test_labels_shuffled_between_vessels_score_near_chance(tmp_path):
    from uatr.base.workers import Workers
    from uatr.workflow.compare import rows_of
    from uatr.workflow.folds import pooled_predictions, run_folds

    rows = read_csv(SHARED / "shipsear/manifest.csv")
    labels = {row["vessel"]: row["label"] for row in rows}
    shuffled = dict(zip(labels, np.random.default_rng(0).permutation(list(labels.values())), strict=True))
    text = "".join(f"{SHARED}/shipsear/{row['path']},{shuffled[row['vessel']]},{row['vessel']},40\n" for row in rows)
    manifest = write_text(tmp_path / "manifest.csv", f"path,label,vessel,end_s\n{text}")
    plan = dataclasses.replace(Plan(), recipes={}, folds={"vessel": 3, "window": 1})
    by_vessel, by_window = (row.runs[0] for row in rows_of(plan, manifest, 1, tmp_path, Workers(1)))
    run_folds(by_vessel + by_window, Workers(1))
    assert scores(pooled_predictions(by_vessel), [])["balanced_accuracy"] < 0.3
    assert scores(pooled_predictions(by_window), [])["balanced_accuracy"] > 0.7  # what a leak makes of nonsense


def test_passages_are_scored_against_a_users_own_annotations(tmp_path):
    quiet = ("background", 40)
    audio = scene(quiet, ("cargo", 40), quiet, ("tug", 40), quiet, quiet)
    for name, samples in zip(("20270102T100000Z", "20270102T100100Z"), np.split(audio, [60 * 16000]), strict=True):
        write_audio(tmp_path / f"data/{name}.wav", samples)
    # The cargo ship is marked in both files, the tug is not marked, and the second ship is not there.
    write_text(tmp_path / "data/20270102T100000Z.txt", "40\t60\tship\n")
    write_text(tmp_path / "data/20270102T100100Z.txt", "0\t20\tship\n130\t170\tship\n")
    said = uatr("score", tmp_path / "data", "--model", "builtin", "--merge-gap", 20, "--output", tmp_path / "out").out
    assert "1 of 2 found, 1 missed, 0 counted again, and 1 false alarms in 0.07 hours (15.00 an hour)" in said
    assert read_json(tmp_path / "out/metrics.json")["passages"]["false_alarms_per_hour"] == pytest.approx(15)
