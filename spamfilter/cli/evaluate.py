"""The `evaluate` command."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from spamfilter.cli.common import Ham, Home, Json, Spam, check_stdin_once, notify, with_progress
from spamfilter.config import Config, load_config
from spamfilter.errors import ConfigError
from spamfilter.results import LABELS
from spamfilter.system.home import find_home

if TYPE_CHECKING:
    from spamfilter.evaluation.corpus import Labelled
    from spamfilter.evaluation.outcome import Outcome, Table


def evaluate(
    index: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Lines of `ham PATH` or `spam PATH`, in arrival order."),
    ] = None,
    ham: Ham = None,
    spam: Spam = None,
    split: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="Learn the earliest share, such as 0.5; test the rest."),
    ] = None,
    folds: Annotated[
        int | None, typer.Option(metavar="K", min=2, help="Cross-validate in K folds.")
    ] = None,
    compare: Annotated[
        bool, typer.Option("--compare", help="Set the classifiers and combiners side by side.")
    ] = False,
    classifier: Annotated[
        str, typer.Option(metavar="NAME", help="fielded, bernoulli or multinomial.")
    ] = "fielded",
    stem: Annotated[
        str | None, typer.Option(metavar="LANGUAGE", help="Cut words to their stems.")
    ] = None,
    scores: Annotated[
        str | None, typer.Option(metavar="FILE", help="Write `LABEL SCORE` for each message.")
    ] = None,
    report: Annotated[
        str | None, typer.Option(metavar="FILE", help="Write charts and mistakes as an HTML page.")
    ] = None,
    json: Json = False,
    home: Home = None,
) -> None:
    """Measure accuracy on mail that is already sorted. Your own model is not touched.

    By default the mail is replayed in arrival order: each message is scored, and then learned.

    \b
    Examples:
      spamfilter evaluate --ham ~/Maildir --spam ~/Maildir/.Junk --report report.html
      spamfilter evaluate --ham inbox.mbox --spam junk.mbox --folds 5
      spamfilter evaluate --index corpora/public/enron1/index --compare
    """
    ham, spam = ham or [], spam or []
    if (ham or spam) if index else not (ham and spam):
        raise typer.BadParameter("give either --index FILE, or both --ham PATH and --spam PATH.")
    check_stdin_once(ham + spam)
    if split is not None and (folds or not 0 < split < 1):
        raise typer.BadParameter("--split takes a share between 0 and 1, and excludes --folds.")

    from spamfilter.engine.classifiers import find_classifier
    from spamfilter.evaluation.corpus import Corpus, read_files, read_index
    from spamfilter.evaluation.holdout import deal_folds, split_in_time
    from spamfilter.evaluation.outcome import run_trial
    from spamfilter.evaluation.trial import Trial
    from spamfilter.system.parallel import CORES

    find_classifier(classifier)
    home = find_home(home)
    config = load_config(home)
    entries = read_index(index) if index else []
    inputs = [index, *(path for _, path in entries)] if index else ham + spam
    for output in filter(None, (scores, report)):
        _check_output(output, inputs, home)
    mail = with_progress(
        read_files(entries) if index else _folders(ham, spam, home, config), "Reading"
    )
    with Corpus(mail, in_order=bool(index), stemming=stem, workers=CORES) as corpus:
        rounds = [split_in_time(corpus, split)] if split else folds and deal_folds(corpus, folds)
        outcome = run_trial(Trial(corpus, config, rounds or None, CORES), classifier, compare)
        if scores:
            pairs = zip(outcome.trial.labels.tolist(), outcome.scores.tolist(), strict=True)
            _write(scores, "".join(f"{LABELS[label]} {score!r}\n" for label, score in pairs))
        if report:
            from spamfilter.evaluation.report import render_report

            _write(report, render_report(outcome))
        _show(outcome, json)


def _folders(ham: list[str], spam: list[str], home: str, config: Config) -> "Iterable[Labelled]":
    from spamfilter.evaluation.corpus import Labelled
    from spamfilter.mailboxes import read_mail

    classes = (
        read_mail(ham, home, config, as_ham=True, notify=notify),
        read_mail(spam, home, config, notify=notify),
    )
    return (
        Labelled(label, mail.source, mail.raw)
        for label, mails in zip(LABELS, classes, strict=True)
        for mail in mails
    )


def _check_output(output: str, inputs: list[str], home: str) -> None:
    """Refuse, before the work, a file that cannot be written or must not be."""
    from pathlib import Path

    path = Path(output).resolve()
    if path.is_dir() or not path.parent.is_dir():
        raise ConfigError(f"Cannot write {output}: name a file in a folder that exists.")
    if path.is_file():
        # A Takeout file is named with its labels after a `#`.
        names = [home, *inputs, *(each.partition("#")[0] for each in inputs if "#" in each[1:])]
        if any(path.is_relative_to(os.path.realpath(os.path.expanduser(each))) for each in names):
            raise ConfigError(
                f"Will not write over {output}: it lies among the mail or in the home folder."
            )


def _write(path: str, text: str) -> None:
    from spamfilter.system.disk import private

    # A report quotes mail, so a new file is private to its owner.
    try:
        with open(path, "w", encoding="utf-8", opener=private) as file:
            file.write(text)
    except OSError as error:
        raise ConfigError(f"Cannot write {path}: {error.strerror}.") from error


def _show(outcome: "Outcome", json: bool) -> None:
    from json import dumps

    from spamfilter.evaluation import outcome as wording

    if caution := wording.caution(outcome):
        notify(caution)
    if json:
        print(dumps(wording.as_json(outcome)))
        return
    found, config = outcome.figures, outcome.trial.config
    print(wording.describe(outcome))
    print(
        f"The {outcome.classifier} classifier calls mail ham below a probability of "
        f"{config.ham_cutoff:g}, and spam above {config.spam_cutoff:g}."
    )
    _print_table(wording.verdict_table(outcome))
    print(
        f"\n(1-ROCA)%                     {found.roca_error_percent:.4f}"
        f"  (95% interval: {wording.interval(found)})"
        f"\nSpam missed at 0.1% ham lost  {found.spam_missed_at_strict_percent:.2f}%"
        f"\nCalibration error             {found.calibration_error:.4f}"
    )
    for table in wording.comparison_tables(outcome):
        _print_table(table)


def _print_table(table: "Table") -> None:
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    print()
    for name, *cells in table:
        print(name.ljust(first), *map(str.rjust, cells, widths), sep="  ")
