"""`spamfilter sync`."""

from typing import Annotated

import typer

from spamfilter.cli.common import Home, with_progress
from spamfilter.cli.rounds import (
    HamFolders,
    SpamFolders,
    followable,
    require_accounts,
    show_folders,
    show_learning,
    show_troubles,
)


def sync(
    ham: HamFolders = None,
    spam: SpamFolders = None,
    stop: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="Stop following a folder; what it taught stays."),
    ] = None,
    home: Home = None,
) -> None:
    """Learn from what you have done in your folders, and sort nothing.

    Name the folders once; they are remembered. Mail is only read. What you move or answer is
    learned at once; other new mail waits some days, and is learned only if its score agrees.

    \b
    Examples:
      spamfilter sync --ham ~/Maildir --spam ~/Maildir/.Junk
      spamfilter sync
      spamfilter sync --stop ~/Maildir/.Archive
    """
    from spamfilter.accounts.rounds.round import open_round
    from spamfilter.accounts.watching.presence import forget_stopped_watcher
    from spamfilter.engine.spam_filter import SpamFilter
    from spamfilter.system.parallel import CORES

    with SpamFilter(home, workers=CORES) as spam_filter:
        if ham or spam or stop:
            from spamfilter.accounts.choice import choose_folders
            from spamfilter.accounts.finding.grouping import describe

            follow = [describe(*each) for each in followable(spam_filter, ham, spam).items()]
            choose_folders(spam_filter.home, follow, stop or ())
        if not stop:
            require_accounts(spam_filter.home)
        with open_round(spam_filter, progress=with_progress) as round:
            report = round.serve(sort=False)
    forget_stopped_watcher(spam_filter.home)
    show_folders(report)
    show_learning(report)
    show_troubles(report)
    if report.problems:
        raise typer.Exit(1)
