"""A Maildir as a delivery agent, a mail reader and cron would handle it."""

import contextlib
import io
import itertools
from unittest import mock

_numbers = itertools.count(1_700_000_000)


def make_maildir(path, messages=(), flags="S"):
    for place in ("cur", "new", "tmp"):
        (path / place).mkdir(parents=True, exist_ok=True)
    for raw in messages:
        deliver(path, raw, flags)
    return path


def deliver(maildir, raw, flags=None):
    """Store a message, in `new` unless it has flags, and return its file."""
    name = f"{next(_numbers)}.M1P1.test"
    file = maildir / (f"new/{name}" if flags is None else f"cur/{name}:2,{flags}")
    file.write_bytes(raw)
    return file


def refile(file, maildir=None, flags=""):
    """Move a message to another folder, or change its flags."""
    name = file.name.partition(":")[0]
    return file.rename((maildir or file.parent.parent) / "cur" / f"{name}:2,{flags}")


def snapshot(folder):
    """Return all that would show a change to the files under a folder."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def command(*arguments, stdin="", status=0):
    """Run the real command in this process, where the clock can be patched. Return its output."""
    from spamfilter.cli.commands import app

    said = io.StringIO()
    with (
        contextlib.redirect_stdout(said),
        contextlib.redirect_stderr(said),
        mock.patch("sys.stdin", io.StringIO(stdin)),
    ):
        ended = app(list(map(str, arguments)), standalone_mode=False)
    assert (ended or 0) == status, said.getvalue()
    return said.getvalue()
