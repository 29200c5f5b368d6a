"""The report's figures, each as SVG text."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.manifold import TSNE
from threadpoolctl import threadpool_limits

from uatr.base.arrays import Floats
from uatr.evaluation.metrics import reliability
from uatr.evaluation.predictions import Predictions
from uatr.survey.drawing import colour, draw_cochleagram, new_figure, short, svg_of
from uatr.training.record import ModelRecord

_WIDTH = 4.8
"""In inches. Any wider, and the lettering is too small on a phone."""
_HEIGHT = 3.6
_COMPARISON_WIDTH = 9


def confusion(found: Predictions) -> str:
    names = [short(name) for name in [*found.labels, "no class"]]
    rows = np.unique(found.truth)
    columns = np.union1d(np.arange(len(found.labels)), found.predicted)
    shares = 100 * metrics.confusion_matrix(found.truth, found.predicted, labels=columns, normalize="true")[rows]
    side = max(_WIDTH, 1.8 + 0.3 * len(columns))
    with new_figure(side, side - 0.4) as figure:
        axes = figure.subplots()
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=100)
        for (row, column), share in np.ndenumerate(shares):
            if share:
                axes.text(column, row, f"{share:.0f}", ha="center", va="center", color="w" if share > 55 else "k")
        axes.set_xticks(range(len(columns)), [names[n] for n in columns], rotation=40, ha="right")
        axes.set_yticks(range(len(rows)), [names[n] for n in rows])
        axes.set(xlabel="Label given", ylabel="True class")
        return svg_of(figure)


def radar(per_class: dict[str, dict[str, Any]]) -> str:
    angles = np.linspace(0, 2 * np.pi, len(per_class) + 1)
    with new_figure(_WIDTH, 4.2) as figure:
        axes: Any = figure.add_subplot(polar=True, theta_offset=np.pi / 2)
        for (key, name), marker in zip(
            {"precision": "Precision", "recall": "Recall", "f1": "F1"}.items(), "os^", strict=True
        ):
            values = [100 * one[key] for one in per_class.values()]
            axes.plot(angles, [*values, values[0]], marker=marker, label=name, clip_on=False)
        axes.set_xticks(angles[:-1], [short(name) for name in per_class])
        for label, angle in zip(axes.get_xticklabels(), angles, strict=False):
            label.set_horizontalalignment(("center", "right", "left")[int(np.sign(round(math.sin(angle), 3)))])
        axes.set_yticks([25, 50, 75, 100], ["25%", "50%", "75%", "100%"], color="grey")
        axes.set(ylim=(0, 100), rlabel_position=-180 / max(4, len(per_class)))
        figure.legend(loc="outside lower center", ncols=3)
        return svg_of(figure)


def roc(found: Predictions) -> str:
    with new_figure(_WIDTH, _HEIGHT + 0.22 * len(found.labels)) as figure:
        axes, lines, names = figure.subplots(), [], []
        for number in np.unique(found.truth):
            false, true, _ = metrics.roc_curve(found.truth == number, found.probabilities[:, number])
            lines += axes.plot(100 * false, 100 * true, color=colour(number))
            names.append(f"{short(found.labels[number])} (AUC {metrics.auc(false, true):.2f})")
        axes.plot([0, 100], [0, 100], ":", color="grey")
        axes.set(xlabel="False positive rate (%)", ylabel="True positive rate (%)")
        figure.legend(lines, names, loc="outside lower center")
        return svg_of(figure)


def calibration(found: Predictions) -> str:
    shares, confidences, rights = reliability(found)
    with new_figure(_WIDTH, _HEIGHT) as figure:
        axes = figure.subplots()
        axes.plot([0, 100], [0, 100], ":", color="grey", label="Ideal")
        axes.bar(100 * confidences, 100 * shares, 3, color="lightgrey", label="Share of windows")
        axes.plot(100 * confidences, 100 * rights, "o-", label="Accuracy")
        axes.set(xlabel="Confidence (%)", ylabel="Windows (%)")
        axes.legend()
        return svg_of(figure)


def embedding(points: Floats, classes: np.ndarray, labels: list[str]) -> str:
    with threadpool_limits(1):  # its threads wait for one another by spinning, which on a busy machine takes minutes
        plane = TSNE(perplexity=min(30, (len(points) - 1) / 3), init="random", random_state=0).fit_transform(points)
    with new_figure(_WIDTH, _WIDTH + 0.11 * len(labels)) as figure:
        axes, present = figure.subplots(), np.unique(classes)
        dots = [
            axes.scatter(*plane[classes == n].T, s=14, color=colour(n), marker="osD^v"[n % 5], linewidths=0)
            for n in present
        ]
        axes.set(xticks=[], yticks=[], xlabel="t-SNE 1 (no unit)", ylabel="t-SNE 2 (no unit)")
        figure.legend(dots, [short(labels[n]) for n in present], loc="outside lower center", ncols=2, markerscale=2)
        return svg_of(figure)


def learning(record: ModelRecord) -> str:
    epochs = np.arange(1, len(record.history) + 1)
    loss, validation, accuracy = np.array([list(vars(epoch).values()) for epoch in record.history], float).T
    with new_figure(_WIDTH, 5.2) as figure:
        upper, lower = figure.subplots(2, 1, sharex=True)
        upper.plot(epochs, loss, ".-", label="Training")
        upper.plot(epochs, validation, ".-", label="Validation")
        lower.plot(epochs, 100 * accuracy, ".-", color="C1")
        for axes, name in ((upper, "Cross-entropy (nats)"), (lower, "Validation balanced\naccuracy (%)")):
            axes.axvline(record.best_epoch, ls=":", color="grey", label="Epoch kept")
            axes.set(xlabel="Epoch", ylabel=name)
            axes.locator_params(axis="x", integer=True)
        upper.legend()
        return svg_of(figure)


def cochleagrams(images: dict[str, Floats], centres_hz: np.ndarray, seconds: float) -> str:
    columns = min(2, len(images))
    rows = math.ceil(len(images) / columns)
    with new_figure(_WIDTH, 0.8 + 1.7 * rows) as figure:
        for place, (label, image) in enumerate(images.items(), 1):
            axes = figure.add_subplot(rows, columns, place, title=short(label))
            picture = draw_cochleagram(axes, image, centres_hz, seconds)
            picture.set_clim(20, 85)
        figure.colorbar(picture, ax=figure.axes, label="Level (dB; the mean is 60)", location="bottom")
        return svg_of(figure)


def noise(rows: list[dict[str, Any]]) -> str:
    clean, *mixed = rows
    with new_figure(_WIDTH, _HEIGHT) as figure:
        axes = figure.subplots()
        axes.plot(
            [row["snr_db"] for row in mixed],
            [100 * row["vessel_recall"] for row in mixed],
            "o-",
            label="With background",
            clip_on=False,
        )
        axes.axhline(100 * clean["vessel_recall"], ls=":", color="grey", label="As recorded")
        axes.set(xlabel="Signal-to-noise ratio (dB)", ylabel="Vessel classes' mean recall (%)", ylim=(0, 102))
        axes.legend()
        return svg_of(figure)


def comparison(results: Sequence[dict[str, Any]]) -> str:
    names = [f"{short(one['recipe'], 30)}, {one['front_end']}, {short(one['subset'])}" for one in results]
    splits = [one["kind"] for one in results]
    rows, kinds = list(dict.fromkeys(names)), list(dict.fromkeys(splits))
    with new_figure(_COMPARISON_WIDTH, 1.4 + 0.24 * len(rows) * len(kinds)) as figure:
        axes, bars, height = figure.subplots(), {}, 0.8 / len(kinds)
        for one, name, split in zip(results, names, splits, strict=True):
            place = rows.index(name) - 0.4 + (kinds.index(split) + 0.5) * height
            bars[split] = axes.barh(place, 100 * one["balanced_accuracy"], height, color=colour(kinds.index(split)))
            if one["interval"]:
                axes.plot(100 * np.array(one["interval"]), [place, place], color="k")
        axes.set_yticks(range(len(rows)), rows)
        axes.set(xlabel="Balanced accuracy (%), with its 95% interval", xlim=(0, 100), ylim=(len(rows) - 0.5, -0.5))
        figure.legend(bars.values(), bars.keys(), loc="outside upper center", ncols=2)
        return svg_of(figure)
