from pathlib import Path

import numpy as np
import pytest

from uatr import UatrError
from uatr.audio.spans import Span
from uatr.datasets.facts import AudioFacts
from uatr.datasets.protocol import protocol_for
from uatr.datasets.recordings import Recording
from uatr.datasets.splits import make_folds, make_split
from uatr.features.shards import Stored
from uatr.features.store import FeatureStore
from uatr.frontend.settings import FrontEnd
from uatr.workflow.recipe import recipe_from


def store_of(rows):
    """From (label, vessel, digest, frames). Splitting reads no features, so none are stored."""
    recordings = [Recording(f"{n}.wav", (Span(f"/{n}.wav"),), row[0], vessel=row[1]) for n, row in enumerate(rows)]
    stored = [Stored("", row[3], {}, {}, (0, 0), AudioFacts(16000, row[3] / 100, row[2], False, 0)) for row in rows]
    return FeatureStore(Path(), FrontEnd(), recordings, stored)


def random_store(seed):
    """With vessels in two classes, and the same audio under two vessels."""
    random, rows = np.random.default_rng(seed), []
    for label in "abcd"[: random.integers(2, 5)]:
        for vessel in range(random.integers(3, 15)):
            for take in range(random.integers(1, 4)):
                name = "everywhere" if random.random() < 0.04 else f"{label}{vessel}"
                digest = "copied" if random.random() < 0.04 else f"{label}{vessel}-{take}"
                rows.append((label, name, digest, int(random.integers(800, 20_000))))
    return store_of(rows)


def settings(**changes):
    return recipe_from({"split": changes}).split


def identities(store, pieces):
    return {mark for n, _, _ in pieces for mark in (store.recordings[n].vessel, store.stored[n].audio.digest)}


@pytest.mark.parametrize("seed", range(25))
def test_no_split_or_fold_by_vessel_shares_a_vessel_or_audio(seed):
    store = random_store(seed)
    folds = make_folds(store, settings(seed=seed), 3)
    assert sorted(piece for fold in folds for piece in fold.test) == store.whole()
    for split in [make_split(store, settings(seed=seed)), *folds]:
        assert not identities(store, split.test) & identities(store, split.train + split.validation)
        # Only a class that the note names may be validated on a vessel that is also trained on.
        named = [note.split(": ")[1].split(". ")[0] for note in split.notes if note.startswith("Too few vessels")]
        borrowed = named[0].split(", ") if named else []
        own = [piece for piece in split.validation if store.recordings[piece.recording].label not in borrowed]
        assert not identities(store, own) & identities(store, split.train)
        assert len(split.validation) - len(own) == len(borrowed)
        assert len(store.windows(split.train + split.validation + split.test)) == len(store.windows(store.whole()))


def test_a_split_is_seeded_and_near_its_shares_with_every_class_in_every_partition():
    store = store_of([(label, f"{label}{n}", f"{label}{n}", 2000 + 100 * n) for label in "abc" for n in range(40)])
    split = make_split(store, settings())
    assert split == make_split(store, settings()) != make_split(store, settings(seed=1))
    for partition, share in ((split.train, 0.8), (split.validation, 0.1), (split.test, 0.1)):
        assert set(store.classes(partition)) == {0, 1, 2}
        assert len(store.windows(partition)) / len(store.windows(store.whole())) == pytest.approx(share, abs=0.03)


def test_with_too_few_vessels_the_test_stays_clean_and_the_notes_say_what_was_done():
    store = store_of([("one", "a", "1", 4000), ("two", "b", "2", 4000), ("two", "c", "3", 4000)])
    split = make_split(store, settings())
    assert [store.recordings[piece.recording].label for piece in split.test] == ["two"]
    assert "Too few vessels to validate" in split.notes[0]
    assert "Not tested, for want of a second vessel or group: one" in split.notes[1]


@pytest.mark.parametrize(("by", "leaks"), [("vessel", False), ("recording", True), ("window", True)])
def test_a_split_that_leaks_is_marked(by, leaks):
    store = store_of([(label, f"{label}{n % 3}", f"{label}{n}", 4000) for label in "ab" for n in range(12)])
    recipe = recipe_from({"split": {"by": by}})
    protocol = protocol_for(store, [make_split(store, recipe.split)], recipe, simulated=False)
    assert (protocol.leaks, "LEAKS" in protocol.headline(), protocol.indicative) == (leaks, leaks, True)


@pytest.mark.parametrize("count", [1, 3, 9])
def test_a_number_of_folds_that_the_data_cannot_make_is_refused(count):
    store = store_of([(label, f"{label}{n}", f"{label}{n}", 400) for label in "abc" for n in range(2)])
    with pytest.raises(UatrError, match="Ask for 2 to 2"):
        make_folds(store, settings(), count)
