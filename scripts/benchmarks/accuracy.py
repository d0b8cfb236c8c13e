"""Accuracy on the four public sets, as Markdown tables.

To draw the chart: python scripts/benchmarks/accuracy.py corpora/public docs/accuracy.png
"""

import sys
from collections.abc import Iterable
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from spamfilter.config import Config
from spamfilter.evaluation.corpus import Corpus, read_files, read_index
from spamfilter.evaluation.holdout import Holdout
from spamfilter.evaluation.metrics import Figures
from spamfilter.evaluation.trial import Trial
from spamfilter.system.parallel import CORES

SETS = ("spamassassin", "enron1", "enron2", "enron3")
# (1-ROCA)% on each set, measured once. bogofilter 1.2.5 had its defaults and learned everything.
# CRM114 used `osbf unique microgroom` on 16,000 bytes, and learned what it missed by pR 20.
PEERS_IN_REPLAY = {
    "bogofilter": (0.2009, 0.5581, 0.2963, 0.4941),
    "CRM114": (0.0908, 0.6625, 0.3160, 0.2996),
}
PEERS_ON_HALVES = {
    "bogofilter": (0.7937, 0.5592, 0.8891, 0.5680),
    "CRM114": (1.3543, 0.8794, 0.4515, 0.8404),
}
HALVES = "The first half"

BySet = dict[str, list[Figures]]


def open_set(folder: Path) -> Corpus:
    return Corpus(read_files(read_index(str(folder / "index"))), in_order=True, workers=CORES)


def trainings(corpus: Corpus) -> dict[str, Holdout]:
    """Name the ways to train once. Copies stay where they fall, as they did for the peers."""
    places, half = np.arange(len(corpus)), len(corpus) // 2
    ham, spam = (places[corpus.labels == label] for label in (0, 1))
    early_ham, early_spam = ham[ham < half], spam[spam < half]
    chosen = {
        HALVES: places[:half],
        "The first 25 of each class": np.r_[ham[:25], spam[:25]],
        "The first half's last 25 of each": np.r_[early_ham[-25:], early_spam[-25:]],
        "Its last 50 ham and 300 spam": np.r_[early_ham[-50:], early_spam[-300:]],
        "The first 2,000 ham and 40 spam": np.r_[ham[:2000], spam[:40]],
    }
    return {
        name: Holdout(learned, places[max(half, learned.max() + 1) :])
        for name, learned in chosen.items()
    }


def measure(corpus: Corpus, rounds: list[Holdout] | None = None) -> Figures:
    trial = Trial(corpus, Config(), rounds, CORES)
    return trial.figures(trial.scores("fielded"))


def mean_ratio(replays: list[Figures]) -> float:
    return geometric_mean(_ratios(replays))


def run(scratch: Path, corpora: Path) -> None:
    replays: BySet = {}
    combiners: BySet = {}
    halves: BySet = {}
    trained: BySet = {}
    for name in SETS:
        with open_set(corpora / name) as corpus:
            ways = trainings(corpus)
            for rounds, tables in (([], (replays, combiners)), ([ways[HALVES]], (halves, {}))):
                trial = Trial(corpus, Config(), rounds, CORES)
                for table, group in zip(tables, trial.compare(), strict=True):
                    for row, scores in group.items():
                        table.setdefault(row, []).append(trial.figures(scores))
            for way, sides in ways.items():
                trained.setdefault(way, []).append(measure(corpus, [sides]))
    _print_replay(replays["fielded"])
    _print_table(
        "Train once, then classify the later mail; the four sets pooled",
        ["Trained on", "Ham", "Called spam", "Unsure", "Spam", "Caught", "Unsure", "Called ham"],
        ([way, *_pooled(found)] for way, found in trained.items()),
    )
    for title, table, peers in (
        ("(1-ROCA)% in replay", replays, PEERS_IN_REPLAY),
        ("(1-ROCA)% on the second half, trained on the first", halves, PEERS_ON_HALVES),
    ):
        errors = {row: _errors(found) for row, found in table.items()} | peers
        _print_table(
            title,
            ["Classifier", *SETS, "Geometric mean"],
            ([row, *_with_mean(values)] for row, values in errors.items()),
        )
    _print_table(
        "Combiners in replay: (1-ROCA)%, and the four sets pooled",
        ["Combiner", *SETS, "Geometric mean", "Worst calibration", "Ham lost", "Spam caught"],
        (
            [
                row,
                *_with_mean(_errors(found)),
                f"{max(each.calibration_error for each in found):.4f}",
                _share(found, "ham_lost", "ham"),
                _share(found, "spam_caught", "spam"),
            ]
            for row, found in combiners.items()
        ),
    )


def draw(corpora: Path, picture: Path) -> None:
    """Draw our replay's ranking errors beside the peers'."""
    from matplotlib.figure import Figure

    ours = []
    for name in SETS:
        with open_set(corpora / name) as corpus:
            ours.append(measure(corpus).roca_error_percent)
    figure = Figure((8, 3.2), dpi=150, layout="constrained")
    axes = figure.subplots()
    bars = {"spamfilter": ours, **PEERS_IN_REPLAY}
    for shift, name, colour in zip(
        (-1, 0, 1), bars, ("#0072b2", "#8a93a0", "#c9ced6"), strict=True
    ):
        places = np.arange(len(SETS)) + 0.27 * shift
        drawn = axes.bar(places, bars[name], 0.25, color=colour, label=name)
        axes.bar_label(drawn, fmt="%.3f", padding=2, fontsize=9)
    axes.set_title("Ranking errors in replay, (1-ROCA)%. Lower is better", loc="left")
    axes.set_xticks(range(len(SETS)), SETS)
    axes.set_yticks([])
    axes.margins(y=0.12)
    axes.tick_params(length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.legend(frameon=False, loc="upper left")
    figure.savefig(picture)


def _print_replay(replays: list[Figures]) -> None:
    rows = [
        [
            name,
            f"{found.roca_error_percent:.4f}",
            f"{found.roca_error_low_percent:.4f} to {found.roca_error_high_percent:.4f}",
            f"{ratio * found.roca_error_percent:.4f}",
            f"{ratio:.2f}",
            f"{found.calibration_error:.4f}",
            _share([found], "ham_lost", "ham"),
            _share([found], "spam_caught", "spam"),
        ]
        for name, found, ratio in zip(SETS, replays, _ratios(replays), strict=True)
    ]
    headings = ["Set", "(1-ROCA)%", "95% interval", "Better peer", "Its ratio to ours"]
    _print_table(
        "Replay",
        [*headings, "Calibration error", "Ham lost", "Spam caught"],
        [*rows, ["Geometric mean", "", "", "", f"{mean_ratio(replays):.2f}", "", "", ""]],
    )


def _errors(found: list[Figures]) -> tuple[float, ...]:
    return tuple(each.roca_error_percent for each in found)


def _ratios(replays: list[Figures]) -> list[float]:
    return (np.min(list(PEERS_IN_REPLAY.values()), axis=0) / _errors(replays)).tolist()


def _with_mean(errors: tuple[float, ...]) -> list[str]:
    return [f"{error:.4f}" for error in (*errors, geometric_mean(errors))]


def total(found: list[Figures], name: str) -> int:
    return sum(getattr(each, name) for each in found)


def _share(found: list[Figures], part: str, whole: str) -> str:
    return f"{total(found, part):,} ({total(found, part) / total(found, whole):.2%})"


def _pooled(found: list[Figures]) -> list[str]:
    return [
        f"{total(found, 'ham'):,}",
        *(_share(found, part, "ham") for part in ("ham_lost", "ham_unsure")),
        f"{total(found, 'spam'):,}",
        *(_share(found, part, "spam") for part in ("spam_caught", "spam_unsure", "spam_missed")),
    ]


def _print_table(title: str, headings: list[str], rows: Iterable[list[str]]) -> None:
    print(f"### {title}\n")
    for cells in (headings, ["---", *["--:"] * (len(headings) - 1)], *rows):
        print(f"| {' | '.join(cells)} |")
    print()


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    draw(*map(Path, sys.argv[1:]))
