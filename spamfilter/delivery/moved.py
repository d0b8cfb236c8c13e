"""`spamfilter-moved`: tell the daemon that a user has moved a message, and wait for nothing.

Dovecot runs this once for each message while the mail client waits, so it imports little, and it
leaves the sending to a child. The daemon decides what the move teaches.
"""

import os
import sys

from spamfilter.delivery.client import approach_socket, parse_options, request_head
from spamfilter.errors import ConfigError
from spamfilter.system.home import SOCKET_NAME, find_home

SEND_SECONDS = 60

USAGE = """Usage: spamfilter-moved --to FOLDER [--from FOLDER] [OPTIONS] < MESSAGE

  Tell the daemon that a message was moved, so that it can learn from moves into and out of Junk.

Options:
  --to FOLDER    Where the message is now.
  --from FOLDER  Where it was. Leave this out or empty if it was uploaded.
  --user NAME    Who moved it.
  --home DIR     The home folder. Default: $SPAMFILTER_HOME, else ~/.spamfilter.
  --socket PATH  Where the daemon is. Default: spamd.sock in the home folder."""


def main() -> None:
    options = parse_options(sys.argv[1:], ("--to", "--from", "--user", "--home", "--socket"))
    if not options or not options.get("--to"):
        wants_help = sys.argv[1:] in (["--help"], ["-h"])
        print(USAGE, file=sys.stdout if wants_help else sys.stderr)
        sys.exit(os.EX_OK if wants_help else os.EX_USAGE)
    try:
        _report(sys.stdin.buffer.read(), options)
    except (OSError, ConfigError) as error:
        print(f"spamfilter-moved: the daemon was not told: {error}", file=sys.stderr)
        sys.exit(os.EX_TEMPFAIL)
    # Python's clean-up would add to the mail client's wait.
    os._exit(os.EX_OK)


def _report(raw: bytes, options: dict[str, str]) -> None:
    import _socket  # `socket` takes four milliseconds more to import.

    path = options.get("--socket") or os.path.join(find_home(options.get("--home")), SOCKET_NAME)
    headers = {name: options.get(f"--{name}", "") for name in ("user", "from", "to")}
    daemon = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    # The kernel queues connections in order, even for a daemon that is frozen.
    daemon.setblocking(False)
    daemon.connect(approach_socket(os.path.abspath(path)))
    if os.fork() == 0:
        try:
            # Dovecot waits for these to close.
            os.closerange(0, daemon.fileno())
            daemon.settimeout(SEND_SECONDS)
            daemon.sendall(request_head("MOVED", len(raw), headers) + raw)
        finally:
            os._exit(0)
