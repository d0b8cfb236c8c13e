"""The `undo` command."""

import sys
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from spamfilter.cli.common import Home, User, notify
from spamfilter.system.display import printable

if TYPE_CHECKING:
    from spamfilter.accounts.history.acts import Act


def undo(
    number: Annotated[
        int | None,
        typer.Argument(
            metavar="[ACT]", min=1, max=2**62, help="The number that `history` gives an act."
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say which act it is, and change nothing.")
    ] = False,
    user: User = None,
    home: Home = None,
) -> None:
    """Take back the last training or round: its labels, and its moves.

    Each call goes one act further back. Mail that you have moved, deleted or taught since is left
    as it is, and no later round repeats what was undone. On a terminal, it asks first.

    \b
    Examples:
      spamfilter undo
      spamfilter undo 17
    """
    from spamfilter.accounts.answers import undo as undoing
    from spamfilter.accounts.history.reading import act_to_undo
    from spamfilter.config import load_config
    from spamfilter.engine.spam_filter import SpamFilter
    from spamfilter.system.home import find_home

    home = find_home(home)
    act = act_to_undo(home, load_config(home), number, user)
    print(printable(_describe(act)))
    # A round may have come since the mistake, and an undo cannot itself be undone.
    if dry_run or (sys.stdin.isatty() and not typer.confirm("Undo it?", default=True)):
        return
    with SpamFilter(home, user=act.user or None) as spam_filter:
        undone = undoing.undo(spam_filter, act)
    print(f"Took back {_counted(undone.labels, 'label')} and {_counted(undone.moves, 'move')}.")
    if undone.left:
        print(f"Left {undone.left:,} alone: that mail has been moved, deleted or taught since.")
    if undone.replaced:
        print(
            f"Left {_counted(undone.replaced, 'label')} alone: the model has been replaced since."
        )
    for address in undone.senders:
        print(printable(f"Took {address} off the allow list."))
    if undone.not_found:
        print(
            f"Could not learn {_counted(undone.not_found, 'message')} again: the mail was not "
            "found. Give it to `spamfilter train`."
        )
    for remark in undone.remarks:
        notify(remark)


def _describe(act: "Act") -> str:
    teacher = f" taught by {act.teacher}," if act.teacher else ""
    return (
        f"Act {act.number}, {datetime.fromtimestamp(act.time):%Y-%m-%d %H:%M}, {act.command},"
        f"{teacher} changed {_counted(len(act.changes), 'label')} "
        f"and moved {_counted(len(act.moves), 'message')}."
    )


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
