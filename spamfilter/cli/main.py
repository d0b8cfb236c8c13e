"""Run a command: set the process up for it, and tell the user of its faults."""

import gc
import io
import os
import signal
import sys

from spamfilter.errors import SpamfilterError

# What Typer exits with on Ctrl-C.
_INTERRUPTED = 130


def _tune_process() -> None:
    # Our matrices are small: BLAS threads would only cost start-up time and address space.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Mail makes many small objects and no cycles, so collecting them often only adds a twentieth.
    gc.set_threshold(50_000)
    # Once glibc has seen a block this large freed, it keeps smaller ones for reuse (mallopt(3)).
    # Otherwise each batch's arrays are fresh pages, which adds a seventh on short mail.
    bytes(30 << 20)


def _mend_inheritance() -> None:
    """Undo what a caller may have left us that a plain shell would not."""
    # With this ignored, no worker or password command could be waited for.
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    # The next file to be opened, such as the model, would take the place of a closed stream.
    for descriptor, name, mode in ((0, "stdin", "r"), (1, "stdout", "w"), (2, "stderr", "w")):
        if getattr(sys, name) is None:
            os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
            setattr(sys, name, open(descriptor, mode, closefd=False))  # noqa: SIM115


def prepare_process() -> None:
    _tune_process()
    _mend_inheritance()


def main() -> None:
    # First, so that even these imports gain from it.
    prepare_process()
    from spamfilter.cli.commands import app
    from spamfilter.cli.common import notify

    if isinstance(sys.stdout, io.TextIOWrapper):
        # Containers often set PYTHONUNBUFFERED, with which Python makes a system call for each line
        # and overlooks a write that was cut short. A subject need not fit the terminal's charset.
        sys.stdout = open(1, "w", encoding=sys.stdout.encoding, errors="replace", closefd=False)  # noqa: SIM115
    # On a closed pipe, Typer swaps it for one that hides the fault until Python exits.
    output = sys.stdout
    try:
        try:
            app(prog_name="spamfilter")
        finally:
            output.flush()
            # Or Python would search every module for garbage as it exits.
            gc.freeze()
    except SystemExit as ending:
        if ending.code == _INTERRUPTED:
            notify("Interrupted. No mail is lost, and the model is whole.")
        raise
    except (SpamfilterError, OSError, MemoryError) as error:
        if isinstance(error, MemoryError):
            notify("Out of memory. No mail is lost, and the model is whole.")
        elif isinstance(error, OSError) and error.filename:
            notify(f"Cannot use {error.filename}: {error.strerror}.")
        # A reader that has had enough, such as `head`, is nothing to report.
        elif not isinstance(error, BrokenPipeError):
            notify(str(error))
        # Or Python would try the failed output again as it exits, and print a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        sys.exit(1)
