"""`spamfilter-hook`: one message in, the same message out, stamped.

Mail programs take whatever comes with exit 0 as the message, and bounce it on most other codes.
So this process only holds the mail. Whatever can hang or crash happens in a child, which hands
back the lines of a stamp and never the message. Exit 75 means that reading or writing failed.

Python starts anew for every message, so each import here is paid for each time.
"""

import os
import select
import sys

from spamfilter.delivery.client import MAX_STAMP_BYTES, ask_daemon, is_stamp, parse_options
from spamfilter.errors import ConfigError
from spamfilter.message.stamp import splice, stamp_lines
from spamfilter.system.home import SOCKET_NAME, find_home

# Dovecot kills a filter after 10 seconds.
DEADLINE_SECONDS = 6

STDIN, STDOUT, STDERR = 0, 1, 2
SIGKILL = 9  # Fixed by POSIX; importing `signal` costs more than asking the daemon.

USAGE = b"""Usage: spamfilter-hook [--home DIR] [--socket PATH] [--user NAME] [--trace] < MESSAGE

  Copy one message from standard input to standard output, with the verdict in its headers.
  Mail that cannot be scored is passed on as unscored. Exits 0, or 75 if reading or writing failed.

Options:
  --home DIR     Folder of the model and settings. Default: $SPAMFILTER_HOME, else ~/.spamfilter.
  --socket PATH  Where to ask the daemon. Default: spamd.sock in the home folder.
  --user NAME    Add this user's own model to the site's.
  --trace        Say on standard error who scored the message, or why nothing did.
"""


def main() -> None:
    status = os.EX_TEMPFAIL
    try:
        _filter(sys.argv[1:])
        status = os.EX_OK
    finally:
        # Leaving here hides any traceback, which Postfix would quote, and skips Python's clean-up.
        os._exit(status)


def _filter(arguments: list[str]) -> None:
    # A non-blocking pipe would pass off half a message as the whole. A closed one fails here.
    os.set_blocking(STDIN, True)
    os.set_blocking(STDOUT, True)
    wants_help = "--help" in arguments or "-h" in arguments
    with open(STDIN, "rb", buffering=0, closefd=False) as source:
        raw = b"" if wants_help and source.isatty() else source.readall()
    # Even a request for help must not replace mail.
    pieces = [USAGE] if wants_help and not raw else splice(raw, _stamp_in_time(raw, arguments))
    with open(STDOUT, "wb") as output:
        output.writelines(pieces)


def _stamp_in_time(raw: bytes, arguments: list[str]) -> bytes:
    """Return the stamp that a child works out, or one that says why it did not."""
    try:
        reader, writer = os.pipe()
        child = os.fork()
    except OSError:
        return _unscored("cannot-fork")
    if child == 0:
        try:
            os.write(writer, _work_out_stamp(raw, arguments))
        finally:
            os._exit(0)
    os.close(writer)
    if not select.select([reader], [], [], DEADLINE_SECONDS)[0]:
        os.kill(child, SIGKILL)
        return _unscored("deadline")
    lines = os.read(reader, MAX_STAMP_BYTES)
    try:  # noqa: SIM105 (contextlib is slow to import)
        os.waitpid(child, 0)
    except ChildProcessError:
        pass  # Our caller ignores SIGCHLD, so the child is gone already.
    return lines if is_stamp(lines) else _unscored("crashed")


def _work_out_stamp(raw: bytes, arguments: list[str]) -> bytes:
    """In the child: ask the daemon, or failing that score the message here."""
    # Nothing that a library prints may reach the mail.
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, STDOUT)
    if "--trace" not in arguments:
        os.dup2(nowhere, STDERR)
    words = [word for word in arguments if word != "--trace"]
    options = parse_options(words, ("--home", "--socket", "--user"))
    if options is None or "" in (options.get("--home"), options.get("--socket")):
        _trace("error", "the options are --home DIR, --socket PATH, --user NAME and --trace")
        return _unscored("bad-arguments")
    if not raw:
        return _unscored("empty")
    try:
        home = find_home(options.get("--home"))
    except ConfigError:
        # The owner of virtual mailboxes need not be in the password database.
        home = ""
    user = options.get("--user", "")
    if not home and "--socket" not in options:
        return _score_alone(home, raw, user)
    path = os.path.abspath(options.get("--socket") or os.path.join(home, SOCKET_NAME))
    _trace("home", home)
    _trace("socket", path)
    _trace("user", user)
    try:
        lines = ask_daemon(path, raw, user)
    except OSError as error:
        _trace("daemon", "absent" if isinstance(error, FileNotFoundError) else str(error))
        return _score_alone(home, raw, user)
    _trace("daemon", "answered")
    return lines


def _score_alone(home: str, raw: bytes, user: str) -> bytes:
    if not home:
        _trace("error", "this account has no home directory, so the hook needs --home DIR")
        return _unscored("no-home")
    import gc
    import signal

    from spamfilter.delivery.reasons import describe_fault, reason_for

    # Should the parent be killed, nobody else would end a child that hangs.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(DEADLINE_SECONDS + 1)
    # This process ends with the message, so collecting garbage would only add a twentieth.
    gc.disable()
    # Each BLAS thread takes 40 MB of address space, and Dovecot allows 256.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    try:
        from spamfilter.engine.spam_filter import SpamFilter

        with SpamFilter(home, user=user or None) as spam_filter:
            return stamp_lines(spam_filter.classify(raw))
    except Exception as error:
        _trace("error", describe_fault(error))
        return _unscored(reason_for(error))


def _unscored(reason: str) -> bytes:
    from spamfilter.results import Result

    return stamp_lines(Result.unscored(reason))


def _trace(name: str, text: str) -> None:
    os.write(STDERR, os.fsencode(f"{name}: {' '.join(text.splitlines())}\n"))
