"""`spamfilter run`."""

from typing import Annotated

import typer

from spamfilter.cli.common import Home, with_progress
from spamfilter.cli.rounds import DryRun, require_accounts, show_learning, show_moves, show_troubles
from spamfilter.system.home import find_home


def run(
    accounts: Annotated[
        list[str] | None,
        typer.Option(
            "--account",
            metavar="NAME",
            help="Serve only this account of accounts.toml. May repeat.",
        ),
    ] = None,
    watch: Annotated[
        bool, typer.Option("--watch", help="Stay in the foreground, and sort mail as it arrives.")
    ] = False,
    dry_run: DryRun = False,
    home: Home = None,
) -> None:
    """Sort each account's inbox, and then learn from what you have done. Fit for cron.

    The accounts are those that `init` recorded, in accounts.toml in the home folder. Spam moves to
    Junk. Unsure mail stays, unless the account has an Unsure folder.

    \b
    Examples:
      spamfilter run
      spamfilter run --watch
      spamfilter run --dry-run
      spamfilter run --account me@example.org@mail.example.org
    """
    if watch:
        if dry_run:
            raise typer.BadParameter("--dry-run shows one round, so it cannot go with --watch.")
        from spamfilter.cli.watch import watch_accounts

        watch_accounts(find_home(home), accounts or ())
        return
    from spamfilter.accounts.rounds.round import open_round
    from spamfilter.accounts.watching.presence import forget_stopped_watcher
    from spamfilter.engine.spam_filter import SpamFilter
    from spamfilter.system.parallel import CORES

    with SpamFilter(home, workers=CORES) as spam_filter:
        require_accounts(spam_filter.home)
        with open_round(spam_filter, dry_run=dry_run, progress=with_progress) as round:
            report = round.serve(sort=True, only=accounts or ())
        advice = spam_filter.status().advice
    if not dry_run:
        forget_stopped_watcher(spam_filter.home)
    if any(account.is_sorted for account in round.accounts):
        show_moves(report, dry_run)
    else:
        print("Nothing was sorted: no account in accounts.toml has both an inbox and Junk.")
    show_learning(report, dry_run)
    if advice:
        print(advice)
    show_troubles(report)
    if report.problems:
        raise typer.Exit(1)
