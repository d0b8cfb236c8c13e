"""The table of commands, and how their faults reach the user."""

import gc
import io
import os
import sys

import typer

from spamfilter.cli.backup import export, import_
from spamfilter.cli.classify import classify
from spamfilter.cli.common import Home, notify
from spamfilter.cli.doctor import doctor
from spamfilter.cli.evaluate import evaluate
from spamfilter.cli.explain import explain
from spamfilter.cli.filter import filter
from spamfilter.cli.init import init
from spamfilter.cli.serve import serve
from spamfilter.cli.status import status
from spamfilter.cli.sync import sync
from spamfilter.cli.train import forget, retrain, train
from spamfilter.errors import SpamfilterError

# What Typer exits with on Ctrl-C.
_INTERRUPTED = 130

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


@app.callback()
def spamfilter(home: Home = None) -> None:
    """Learn from mail that you have sorted, then sort new mail and say why.

    A PATH is a message, an mbox, a Maildir or another folder of mail, an IMAP folder
    (imaps://user@host/Folder), or - for standard input.

    \b
    Examples:
      spamfilter init
      spamfilter train --ham ~/Maildir --spam ~/Maildir/.Junk
      spamfilter filter inbox.mbox --out sorted
    """


COMMANDS = (
    init,
    train,
    forget,
    sync,
    classify,
    explain,
    filter,
    status,
    retrain,
    export,
    import_,
    evaluate,
    serve,
    doctor,
)
for command in COMMANDS:
    app.command(command.__name__.rstrip("_"))(command)


def _tune_process() -> None:
    # Our matrices are small: BLAS threads would only cost start-up time and address space.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Mail makes many small objects and no cycles, so collecting them often is wasted time.
    gc.set_threshold(50_000)
    # Once glibc has seen a block this large freed, it keeps smaller ones for reuse (mallopt(3)).
    # Otherwise each batch's arrays are fresh pages, which takes a fifth of the time.
    bytes(30 << 20)


def main() -> None:
    _tune_process()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A subject need not fit the terminal's charset. Containers often set PYTHONUNBUFFERED,
        # which would cost a system call for each line of a table.
        sys.stdout.reconfigure(
            errors="replace", write_through=False, line_buffering=sys.stdout.isatty()
        )
    try:
        try:
            app(prog_name="spamfilter")
        finally:
            sys.stdout.flush()
            # Or Python would search every module for garbage as it exits.
            gc.freeze()
    except SystemExit as ending:
        if ending.code == _INTERRUPTED:
            notify("Interrupted. No mail is lost, and the model is whole.")
        raise
    except (SpamfilterError, OSError) as error:
        # A reader that has had enough, such as `head`, is nothing to report.
        if not isinstance(error, BrokenPipeError):
            notify(str(error))
        # Or Python would try the failed output again as it exits, and print a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        sys.exit(1)
