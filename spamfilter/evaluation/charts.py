"""The report's charts. They draw numbers only: no text from mail ever reaches Matplotlib."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_curve

from spamfilter.bayes import gaussian
from spamfilter.config import Config
from spamfilter.engine.measures import MEASURE_NAMES
from spamfilter.evaluation.combiners import GAUSSIAN_COMBINERS
from spamfilter.evaluation.metrics import reliability
from spamfilter.evaluation.replay import Replay, recent_measures
from spamfilter.features.fields import FIELD_NAMES, HEADER_FIELDS
from spamfilter.results import LABELS
from spamfilter.system.arrays import Floats, Integers

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_CLASS_COLOURS = ("#0072b2", "#d55e00")
_LINE_COLOURS = ("#1c2430", "#009e73", "#cc79a7", "#e69f00")
_GREY = "#8a93a0"
_PLAIN_NUMBER = FuncFormatter(lambda value, _: f"{value:,g}")


def roc(labels: Integers, scores: Mapping[str, Floats]) -> Figure:
    figure, axes = _blank("Ham lost (%)", "Spam missed (%)")
    # A log scale has no zero, so each axis ends at half a message.
    least_lost, least_missed = 50 / np.bincount(labels)
    for (name, each), colour in zip(scores.items(), _LINE_COLOURS, strict=False):
        lost, caught, _ = roc_curve(labels, each)
        lost, missed = (100 * lost).clip(least_lost), (100 - 100 * caught).clip(least_missed)
        axes.plot(lost, missed, color=colour, label=name, clip_on=False)
    axes.set(xscale="log", yscale="log", xlim=(least_lost, 100), ylim=(least_missed, 100))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(_PLAIN_NUMBER)
        axis.set_minor_locator(NullLocator())
    return _with_legend(figure)


def learning(run: Replay) -> Figure:
    figure, axes = _blank("Messages learned", "On the wrong side of 50%, so far (%)")
    for label, name in enumerate(LABELS):
        places = (run.scored & (run.labels == label)).nonzero()[0]
        wrong = run.scores[places] * (2 * label - 1) <= 0
        rates = 100 * wrong.cumsum() / np.arange(1, len(places) + 1)
        axes.plot(places, rates, color=_CLASS_COLOURS[label], label=name)
    axes.set_yscale("symlog", linthresh=1)
    axes.set(xlim=(0, len(run.labels)), ylim=(-0.05, 110))
    axes.set_yticks([0, 0.5, 1, 2, 5, 10, 20, 50, 100])
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(_PLAIN_NUMBER)
    return _with_legend(figure)


def histograms(labels: Integers, scores: Floats, config: Config) -> Figure:
    figure, axes = _blank("Score (log-odds of spam)", "Messages")
    low, high = min(scores.min(), -6), max(scores.max(), 6)
    edges = np.linspace(low, high, 61).tolist()
    for label, name in enumerate(LABELS):
        axes.hist(
            scores[labels == label], edges, color=_CLASS_COLOURS[label], alpha=0.6, label=name
        )
    start, end = logit([config.ham_cutoff, config.spam_cutoff]).clip(low, high)
    axes.axvspan(start, end, color=_GREY, alpha=0.18, linewidth=0, zorder=0, label="unsure")
    axes.set_ylim(0.5, max(2 * axes.get_ylim()[1], 10))
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter(_PLAIN_NUMBER)
    axes.yaxis.set_minor_locator(NullLocator())
    return _with_legend(figure)


def calibration(labels: Integers, scores: Floats) -> Figure:
    figure, axes = _blank("Probability of spam that was given (%)", "Share that was spam (%)")
    messages, claimed, observed = reliability(labels, scores)
    axes.plot([0, 100], [0, 100], "--", color=_GREY, linewidth=1, label="perfect")
    axes.plot(100 * claimed, 100 * observed, "o-", color=_LINE_COLOURS[0], label="measured")
    for count, x, y in zip(messages, 100 * claimed, 100 * observed, strict=True):
        axes.annotate(
            f"{count:,}", (x, y), (-3, 7), textcoords="offset points", ha="center", fontsize=8
        )
    axes.set(xlim=(-5, 105), ylim=(-4, 110))
    return _with_legend(figure)


def boundaries(run: Replay) -> Figure:
    """Draw each kind of combiner, fitted on just two measures so that it fits on a page."""
    figure, axes = _blank("Header score", "Body score", width=10.4, height=4.8)
    sides = np.array(
        [
            [name in HEADER_FIELDS, name in FIELD_NAMES and name not in HEADER_FIELDS]
            for name in MEASURE_NAMES
        ]
    )
    weights = sides * run.model.coefficients[:-1, None]
    ham, spam = (each @ weights for each in recent_measures(run, len(run.labels)))
    for label, (x, y), colour in zip(LABELS, (ham.T, spam.T), _CLASS_COLOURS, strict=True):
        axes.scatter(x, y, s=12, color=colour, alpha=0.5, linewidths=0, label=label)
    xs, ys = np.meshgrid(np.linspace(*axes.get_xlim(), 150), np.linspace(*axes.get_ylim(), 150))
    grid = np.column_stack([xs.ravel(), ys.ravel()])
    classes = np.repeat([0, 1], [len(ham), len(spam)])
    points = np.concatenate([ham, spam])
    surfaces = {"logistic": LogisticRegression().fit(points, classes).decision_function(grid)}
    # The faintest prior: it only gives some width to a score that never varies.
    prior = gaussian.linear_prior(np.array([1.0, 1.0, 0.0]), margin=1)
    for name, constraint in GAUSSIAN_COMBINERS.items():
        model = gaussian.fit(points, classes, constraint, prior, strength=1)
        surfaces[name] = gaussian.log_odds(grid, model)
    styles = ("solid", "dashed", "dashdot", "dotted")
    for (name, surface), colour, style in zip(surfaces.items(), _LINE_COLOURS, styles, strict=True):
        axes.contour(xs, ys, surface.reshape(xs.shape), [0], colors=colour, linestyles=style)
        axes.plot([], [], color=colour, linestyle=style, label=name)
    return _with_legend(figure)


def _blank(across: str, up: str, width: float = 5.2, height: float = 3.8) -> tuple[Figure, Axes]:
    figure = Figure((width, height), layout="constrained")
    axes = figure.subplots()
    axes.set(xlabel=across, ylabel=up, axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(_GREY)
    axes.tick_params(color=_GREY, labelsize=9)
    axes.grid(color="#e9ecf0")
    return figure, axes


def _with_legend(figure: Figure) -> Figure:
    figure.legend(loc="outside upper center", ncols=6, frameon=False, fontsize=9, columnspacing=1)
    return figure
