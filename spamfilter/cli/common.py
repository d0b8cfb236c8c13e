"""What the commands share: options, notices and progress."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Annotated, TypeVar

import typer

from spamfilter.results import Status
from spamfilter.system.display import printable

Item = TypeVar("Item")

# A report names this many messages or troubles, and counts the rest.
MAX_NAMED = 20
_REFRESH_SECONDS = 0.2


def _inherit_home(context: typer.Context, home: str | None) -> str | None:
    """Let --home stand before the command's name as well as after it."""
    return home or (context.parent.params["home"] if context.parent else None)


Home = Annotated[
    str | None,
    typer.Option(
        "--home",
        metavar="DIR",
        callback=_inherit_home,
        help="Folder of the model and settings. Default: $SPAMFILTER_HOME, else ~/.spamfilter.",
    ),
]
User = Annotated[
    str | None,
    typer.Option(
        "--user", metavar="NAME", help="Use this user's own model, which adds to the site's."
    ),
]
Paths = Annotated[list[str], typer.Argument(metavar="PATH...", help="Messages or mailboxes.")]
Ham = Annotated[list[str] | None, typer.Option(metavar="PATH", help="Good mail. May be repeated.")]
Spam = Annotated[list[str] | None, typer.Option(metavar="PATH", help="Spam. May be repeated.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]


def check_stdin_once(paths: list[str]) -> None:
    if paths.count("-") > 1:
        raise typer.BadParameter("standard input (-) can be read only once.")


def notify(text: str) -> None:
    """Say something on standard error, where it cannot mix with results."""
    # Both may be going to one place, and should arrive in order.
    with suppress(OSError):
        sys.stdout.flush()
    print("\n".join(map(printable, f"spamfilter: {text}".split("\n"))), file=sys.stderr)


def notify_if_untrained(status: Status) -> None:
    """Say what is missing when nothing can be judged."""
    if status.advice and not (status.ham and status.spam):
        notify(status.advice)


def with_progress(items: Iterable[Item], doing: str) -> Iterator[Item]:
    """Count messages on a terminal as they pass; in a pipe, stay silent."""
    if not sys.stderr.isatty():
        yield from items
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn

    # No refresh thread: worker processes are forked while this runs.
    with Progress(
        SpinnerColumn(),
        f"{doing}: {{task.completed:,}} messages",
        console=Console(stderr=True),
        transient=True,
        auto_refresh=False,
        redirect_stdout=False,
    ) as progress:
        task = progress.add_task(doing, total=None)
        refresh_at = 0.0
        for count, item in enumerate(items, 1):
            if time.monotonic() >= refresh_at:
                progress.update(task, completed=count, refresh=True)
                refresh_at = time.monotonic() + _REFRESH_SECONDS
            yield item
