"""The table of commands."""

from collections.abc import Callable
from itertools import chain
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from spamfilter.cli.backup import export, import_
from spamfilter.cli.classify import classify
from spamfilter.cli.common import Home
from spamfilter.cli.doctor import doctor
from spamfilter.cli.evaluate import evaluate
from spamfilter.cli.explain import explain
from spamfilter.cli.filter import filter
from spamfilter.cli.history import history
from spamfilter.cli.init import init
from spamfilter.cli.review.command import review
from spamfilter.cli.run import run
from spamfilter.cli.senders import allow, block
from spamfilter.cli.serve import serve
from spamfilter.cli.status import status
from spamfilter.cli.sync import sync
from spamfilter.cli.train import forget, retrain, train
from spamfilter.cli.undo import undo

Command = Callable[..., None]

GROUPS: dict[str, tuple[Command, ...]] = {
    "Commands": (init, run, review, history, undo, explain, allow, block, status),
    "Commands for mail that you name": (train, forget, classify, filter, sync),
    "Commands for the model": (retrain, evaluate, export, import_),
    "Commands for a mail server": (serve, doctor),
}


def _name_of(command: Command) -> str:
    return command.__name__.rstrip("_")


class _Grouped(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        room = formatter.width - width - 4
        for title, group in GROUPS.items():
            with formatter.section(title):
                formatter.write_dl(
                    (name.ljust(width), self.commands[name].get_short_help_str(room))
                    for name in map(_name_of, group)
                )


app = typer.Typer(
    cls=_Grouped,
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"spamfilter {version('spamfilter')}")
        raise typer.Exit


@app.callback()
def spamfilter(
    home: Home = None,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Learn from mail that you have sorted, then sort new mail and say why.

    A PATH is a message, an mbox, a Maildir or another folder of mail, an IMAP folder
    (imaps://user@host/Folder), or - for standard input.

    \b
    Examples:
      spamfilter init
      spamfilter run
      spamfilter train --ham ~/Maildir --spam ~/Maildir/.Junk
      spamfilter filter inbox.mbox --out sorted
    """


for command in chain.from_iterable(GROUPS.values()):
    app.command(_name_of(command))(command)
