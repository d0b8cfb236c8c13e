"""What the commands that play a round share: their folder options, and their report."""

import shlex
from collections import Counter
from typing import TYPE_CHECKING, Annotated

import typer

from spamfilter.cli.common import MAX_NAMED, notify
from spamfilter.errors import ConfigError
from spamfilter.results import Label
from spamfilter.system.display import printable

if TYPE_CHECKING:
    from spamfilter.accounts.rounds.report import Report
    from spamfilter.engine.spam_filter import SpamFilter

HamFolders = Annotated[
    list[str] | None,
    typer.Option("--ham", metavar="PATH", help="A folder of good mail to follow. May repeat."),
]
SpamFolders = Annotated[
    list[str] | None,
    typer.Option("--spam", metavar="PATH", help="A folder of spam to follow. May repeat."),
]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="List what would be moved, and change nothing.")
]


def followable(
    spam_filter: "SpamFilter", ham: list[str] | None, spam: list[str] | None
) -> dict[str, Label]:
    from spamfilter.accounts.choice import check_folders

    given: dict[Label, list[str] | None] = {"ham": ham, "spam": spam}
    paths = [(path, label) for label, paths in given.items() for path in paths or ()]
    choice = check_folders(paths, spam_filter.home, spam_filter.config)
    for name in choice.trash:
        notify(f"{name} is not followed: Trash holds both ham and spam.")
    return choice.follow


def require_accounts(home: str) -> None:
    from spamfilter.accounts.rounds.database import current_accounts

    if not current_accounts(home):
        raise ConfigError(
            "No folders are followed yet. Run `spamfilter init`, or name them: "
            "spamfilter sync --ham PATH --spam PATH"
        )


def show_folders(report: "Report") -> None:
    from spamfilter.accounts.register import LABEL_OF

    for folder, size in report.sizes.items():
        count = "?" if size is None else f"{size:,}"
        print(f"{LABEL_OF[folder.place] or '-':<4} {count:>9}  {printable(folder.name)}")


def show_moves(report: "Report", dry_run: bool, junk: str = "") -> None:
    for source, result, _ in report.moved if dry_run else ():
        print(printable(f"{result.probability:.4f}  {source}  {result.subject}"))
    moved, left = ("Would move", "Would leave") if dry_run else ("Moved", "Left")
    counts = Counter((each.result.verdict, each.destination) for each in report.moved)
    for (verdict, folder), count in (counts or {("spam", junk): 0}).items():
        print(printable(f"{moved} {count:,} {verdict}{f' to {folder}' if folder else ''}."))
    ham, unsure, spared = report.left["ham"], report.left["unsure"], report.left["spared"]
    kept = f", and {spared:,} that you called ham, moved back or kept" if spared else ""
    print(f"{left} {ham:,} ham and {unsure:,} unsure{kept}.")


def show_learning(report: "Report", dry_run: bool = False) -> None:
    training, overturned = report.training, report.overturned
    if dry_run:
        print(f"Would learn {report.learned['ham']:,} ham and {report.learned['spam']:,} spam.")
    else:
        print(
            f"Learned {training.new:,} new and relabelled {training.relabelled:,}; "
            f"you overturned {overturned['ham'] + overturned['spam']:,} of the filter's verdicts."
        )
    details = {
        "Called spam, but you moved to ham": overturned["spam"],
        "Called ham, but you moved to spam": overturned["ham"],
        "Called unsure, and you sorted": overturned["unsure"],
        "Already known": training.known,
        "Read afresh, since an older tokenizer had read them": training.refreshed,
        "Waiting, with no label yet": report.waiting,
        "In both a ham and a spam folder, so left as they were": report.on_both_sides
        + training.conflicting,
        "Kept as you trained them, against their folder": report.overruled,
        "Unreadable": training.unreadable,
        "Oldest forgotten, to stay within max_messages": training.expired,
        "Older mail, left on the server for later rounds": report.postponed,
        "Doubted, since the rest of your mail contradicts them": len(report.doubted),
    }
    for what, count in details.items():
        if count:
            print(f"  {what}: {count:,}")
    for source, label, subject in report.doubted[:MAX_NAMED]:
        print(printable(f"    filed as {label:<4}  {source}  {subject}"))
    if len(report.doubted) > MAX_NAMED:
        print(f"    and {len(report.doubted) - MAX_NAMED:,} more")
    if report.doubted:
        print("  They count for nothing until you move them, or answer in `spamfilter review`.")


def show_troubles(report: "Report") -> None:
    from spamfilter.mailboxes import ACCOUNT_ERRORS

    remarks = list(dict.fromkeys(report.remarks))
    for remark in remarks[:MAX_NAMED]:
        notify(remark)
    if len(remarks) > MAX_NAMED:
        notify(f"{len(remarks) - MAX_NAMED:,} more such remarks are left out.")
    # A refused password fails every folder of its account in the same words.
    said = set()
    for folder, problem in report.problems.items():
        if str(problem) not in said:
            said.add(str(problem))
            stop = f"spamfilter sync --stop {shlex.quote(folder.name)}"
            is_own = folder.name in str(problem) and not isinstance(problem, ACCOUNT_ERRORS)
            notify(
                f"{problem}\n  If this folder is gone for good: {stop}" if is_own else str(problem)
            )
