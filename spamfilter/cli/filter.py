"""The `filter` command."""

from typing import TYPE_CHECKING, Annotated

import typer

from spamfilter.cli.common import Home, notify, notify_if_untrained, with_progress
from spamfilter.cli.rounds import DryRun, show_moves
from spamfilter.system.display import printable

if TYPE_CHECKING:
    from spamfilter.engine.spam_filter import SpamFilter
    from spamfilter.mailboxes import Mailbox


def filter(
    path: Annotated[str, typer.Argument(metavar="PATH", help="The mail to sort.")],
    out: Annotated[
        str | None,
        typer.Option(
            metavar="DIR", help="Write stamped copies to DIR/ham.mbox, unsure.mbox and spam.mbox."
        ),
    ] = None,
    move_spam_to: Annotated[
        str | None,
        typer.Option(
            metavar="PATH", help="Move the spam to this mbox, Maildir or IMAP folder, unchanged."
        ),
    ] = None,
    dry_run: DryRun = False,
    home: Home = None,
) -> None:
    """Sort a mailbox into new files, or move its spam elsewhere.

    --out leaves PATH as it is and never overwrites a file. --move-spam-to is safe while mail is
    being delivered, and never moves a message that you have called ham or moved back.

    \b
    Examples:
      spamfilter filter inbox.mbox --out sorted
      spamfilter filter ~/Maildir --move-spam-to ~/Maildir/.Junk --dry-run
      spamfilter filter /var/mail/$USER --move-spam-to ~/mail/Junk
    """
    if bool(out) == bool(move_spam_to):
        raise typer.BadParameter("give either --out DIR or --move-spam-to PATH.")
    if dry_run and out:
        raise typer.BadParameter("--dry-run goes with --move-spam-to; --out changes no mailbox.")

    import os

    from spamfilter.engine.spam_filter import SpamFilter
    from spamfilter.mailboxes import open_mailbox
    from spamfilter.system.parallel import CORES

    with (
        SpamFilter(home, workers=CORES) as spam_filter,
        open_mailbox(path, spam_filter.home, spam_filter.config) as source,
    ):
        notify_if_untrained(spam_filter.status())
        if out:
            _sort(spam_filter, source, os.path.expanduser(out))
        elif move_spam_to:
            _move(spam_filter, source, move_spam_to, dry_run)
        for remark in source.remarks():
            notify(remark)


def _sort(spam_filter: "SpamFilter", source: "Mailbox", folder: str) -> None:
    from spamfilter.accounts.sorted_files import check_output, output_path, write_sorted
    from spamfilter.accounts.sorting import for_filing
    from spamfilter.results import VERDICTS

    check_output(folder, source)
    results = for_filing(spam_filter, source.read())
    counts = write_sorted(with_progress(results, "Sorting"), folder)
    for verdict in VERDICTS:
        print(f"{counts[verdict]:>7,} {verdict:<6}  {printable(output_path(folder, verdict))}")


def _move(spam_filter: "SpamFilter", source: "Mailbox", path: str, dry_run: bool) -> None:
    from spamfilter.accounts.rounds.round import open_round
    from spamfilter.mailboxes import open_destination

    with (
        open_destination(path, spam_filter.home, spam_filter.config, source) as destination,
        open_round(spam_filter, dry_run=dry_run, progress=with_progress) as round,
    ):
        report = round.filter(source, destination)
    show_moves(report, dry_run, destination.name)
    if report.postponed:
        print(f"Left {report.postponed:,} older messages on the server for a later run.")
