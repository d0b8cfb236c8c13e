"""Speak to the daemon. The hook imports this for every message, so it stays light."""

import os
import time

from spamfilter.message.stamp import FLAG_HEADER, VERDICT_HEADER

# This leaves the hook time to score without the daemon.
DAEMON_SECONDS = 2
MAX_STAMP_BYTES = 200
DAEMON_OK = b"SPAMD/1.1 0 EX_OK\r\n\r\n"


def parse_options(words: list[str], names: tuple[str, ...]) -> dict[str, str] | None:
    """Return None for a mistake. `getopt` would take longer to import than the daemon to answer."""
    options, rest = {}, iter(words)
    for word in rest:
        name, equals, attached = word.partition("=")
        value = attached if equals else next(rest, None)
        if name not in names or value is None or "\n" in value:
            return None
        options[name] = value
    return options


def request_head(verb: str, length: int, headers: dict[str, str]) -> bytes:
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items() if value)
    head = f"{verb} SPAMC/1.5\r\n{lines}Content-length: {length}\r\n\r\n"
    return head.encode(errors="surrogateescape")


def ask_daemon(path: str, raw: bytes, user: str) -> bytes:
    import _socket  # `socket` takes four milliseconds more to import.

    deadline = time.monotonic() + DAEMON_SECONDS
    daemon = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)

    def limit_wait() -> None:
        daemon.settimeout(max(deadline - time.monotonic(), 0))

    try:
        limit_wait()
        daemon.connect(approach_socket(path))
        for piece in (request_head("STAMP", len(raw), {"user": user}), raw):
            limit_wait()
            daemon.sendall(piece)
        reply = b""
        while len(reply) < MAX_STAMP_BYTES and not reply.endswith(b"\n\n"):
            limit_wait()
            if not (received := daemon.recv(MAX_STAMP_BYTES)):
                break
            reply += received
    finally:
        daemon.close()
    # The closing blank line shows that the reply was not cut between two lines of the stamp.
    lines = reply[len(DAEMON_OK) : -1]
    if reply != DAEMON_OK + lines + b"\n" or not is_stamp(lines):
        raise ConnectionError("its reply held no stamp")
    return lines


def approach_socket(path: str) -> str:
    """Move to a socket's folder and return its name there: an address holds only 107 bytes."""
    folder, name = os.path.split(path)
    os.chdir(folder)
    return name


def is_stamp(lines: bytes) -> bool:
    """Say whether these are whole lines of our own headers, and nothing else."""
    first, newline, rest = lines.decode("latin-1").partition("\n")
    return (
        first.startswith(f"{VERDICT_HEADER}: ")
        and first.isascii()
        and first.isprintable()
        and newline + rest in ("\n", f"\n{FLAG_HEADER}: YES\n")
    )
