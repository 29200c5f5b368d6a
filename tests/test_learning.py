"""The networks learn. Each test trains one, and scores it on audio that it was not trained on."""

import numpy as np
from sklearn.metrics import balanced_accuracy_score
from support import SHARED, needs_real_audio, read_csv, uatr, write_text

from uatr.simulation.demo import write_data_set
from uatr.training.networks import branch_masks
from uatr.training.trained import Trained
from uatr.workflow.run import Run

CHANCE = 1 / 5  # both data sets have five classes
NARROW_PAPER = """
base = "paper"
split = { test = 0.25 }
network = { width = 0.125 }
training = { epochs = 25, batch_size = 8, learning_rate = 0.003 }
"""
# ShipsEar has too few vessels for a steady score on unseen ones, so whole recordings are held out instead.
# The score shows that a branch works. It says nothing of accuracy on other vessels.
BRIEF_EDGE = """
split = { by = "recording", test = 0.3, seed = 0 }
training = { epochs = 5, refit_epochs = 0, folds = 0, seed = 0 }
"""


def train(data, recipe, folder):
    recipe_file = write_text(folder / "recipe.toml", recipe)
    uatr("features", data, "--recipe", recipe_file, "--run", folder / "run", "--jobs", 1)
    uatr("train", "--run", folder / "run")
    return Run.open(folder / "run"), Trained.load(folder / "run/model.keras")


def accuracy_of_each_branch(run, trained):
    """Balanced accuracy on the test windows, by the name of the branch's input."""
    windows = run.store.windows(run.split.test)
    classes = run.store.classes(windows)
    embeddings = trained.score.stored(run.store, windows)["embedding"]
    logits_layer = trained.network.get_layer("logits")
    accuracies = {}
    for name, mask in zip(trained.network.input, branch_masks(trained.network), strict=True):
        logits = np.asarray(logits_layer(embeddings * mask))[:, : len(run.store.labels)]
        accuracies[name] = balanced_accuracy_score(classes, logits.argmax(axis=1))
    return accuracies


def test_the_papers_network_learns_to_tell_simulated_vessels_that_it_has_not_heard(tmp_path):
    write_data_set(tmp_path / "data", vessels=8, passages=1, seconds=12)
    accuracies = accuracy_of_each_branch(*train(tmp_path / "data", NARROW_PAPER, tmp_path))
    assert accuracies["cochleagram"] > 2.5 * CHANCE


@needs_real_audio
def test_each_branch_of_the_edge_network_beats_chance_by_itself_on_shipsear(tmp_path):
    rows = read_csv(SHARED / "shipsear/manifest.csv")
    text = "".join(f"{SHARED}/shipsear/{row['path']},{row['label']},{row['vessel']},40\n" for row in rows)
    manifest = write_text(tmp_path / "manifest.csv", f"path,label,vessel,end_s\n{text}")
    accuracies = accuracy_of_each_branch(*train(manifest, BRIEF_EDGE, tmp_path))
    assert accuracies.keys() == {"cochleagram", "profile", "modulation", "lines"}
    assert min(accuracies.values()) > 2 * CHANCE, accuracies
