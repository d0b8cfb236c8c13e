"""`spamfilter sync`."""

import shlex
from typing import TYPE_CHECKING, Annotated

import typer

from spamfilter.cli.common import Home, notify, with_progress
from spamfilter.errors import ConfigError
from spamfilter.results import Label
from spamfilter.system.display import printable

if TYPE_CHECKING:
    from spamfilter.accounts.sync import Report
    from spamfilter.engine.spam_filter import SpamFilter

HamFolders = Annotated[
    list[str] | None,
    typer.Option("--ham", metavar="PATH", help="A folder of good mail to follow. May repeat."),
]
SpamFolders = Annotated[
    list[str] | None,
    typer.Option("--spam", metavar="PATH", help="A folder of spam to follow. May repeat."),
]


def sync(
    ham: HamFolders = None,
    spam: SpamFolders = None,
    stop: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="Stop following a folder; what it taught stays."),
    ] = None,
    home: Home = None,
) -> None:
    """Learn from what is new in your folders, and from what you have moved.

    Name the folders once; they are remembered. Mail is only read. A message that the filter
    judged is not learned until you read it or move it.

    \b
    Examples:
      spamfilter sync --ham ~/Maildir --spam ~/Maildir/.Junk
      spamfilter sync
      spamfilter sync --stop ~/Maildir/.Archive
    """
    from spamfilter.accounts.sync import choose_folders
    from spamfilter.accounts.sync import sync as sync_folders
    from spamfilter.engine.spam_filter import SpamFilter
    from spamfilter.system.parallel import CORES

    with SpamFilter(home, workers=CORES) as spam_filter:
        if ham or spam or stop:
            follow = followable(spam_filter, labelled(ham, spam))
            choose_folders(spam_filter, follow, stop or ())
        report = sync_folders(spam_filter, with_progress)
    if not report.folders and not stop:
        raise ConfigError(
            "No folders are followed yet. Run `spamfilter init`, or name them: "
            "spamfilter sync --ham PATH --spam PATH"
        )
    show_report(report)
    if report.problems:
        raise typer.Exit(1)


def labelled(ham: list[str] | None, spam: list[str] | None) -> list[tuple[str, Label]]:
    given: dict[Label, list[str] | None] = {"ham": ham, "spam": spam}
    return [(path, label) for label, paths in given.items() for path in paths or ()]


def followable(spam_filter: "SpamFilter", paths: list[tuple[str, Label]]) -> dict[str, Label]:
    from spamfilter.accounts.choice import check_folders

    choice = check_folders(paths, spam_filter.home, spam_filter.config)
    for name in choice.trash:
        notify(f"{name} is not followed: Trash holds both ham and spam.")
    return choice.follow


def show_report(report: "Report") -> None:
    for folder in report.folders:
        size = f"{report.sizes[folder]:,}" if folder in report.sizes else "?"
        print(f"{folder.label:<4} {size:>9}  {printable(folder.name)}")
    training, overturned = report.training, report.overturned
    print(
        f"Learned {training.new:,} new and relabelled {training.relabelled:,}; "
        f"you overturned {overturned['ham'] + overturned['spam']:,} of the filter's verdicts."
    )
    details = {
        "Called spam, but you moved to ham": overturned["spam"],
        "Called ham, but you moved to spam": overturned["ham"],
        "Called unsure, and you moved to spam": overturned["unsure"],
        "Already known": training.known,
        "Waiting until you read or move them": report.waiting,
        "In both a ham and a spam folder, so left as they were": report.on_both_sides,
        "Kept as you trained them, against their folder": report.overruled,
        "Unreadable": training.unreadable,
        "Oldest forgotten, to stay within max_messages": training.expired,
    }
    for what, count in details.items():
        if count:
            print(f"  {what}: {count:,}")
    for folder, problem in report.problems.items():
        notify(
            f"{problem}\n  The other folders were synced. If this one is gone for good: "
            f"spamfilter sync --stop {shlex.quote(folder.name)}"
        )
