"""Wait for an IMAP folder to change: by IDLE (RFC 2177), or else by asking now and then."""

import math
import selectors
import ssl
import time
from collections.abc import Generator
from threading import Event

from imapclient import IMAPClient

from spamfilter.mailboxes.imap import commands
from spamfilter.mailboxes.imap.session import Session

POLL_SECONDS = 10.0
# Routers forget a silent connection long before the RFC's 29 minutes, and tell neither end.
RENEW_SECONDS = 240.0
_STOP_SECONDS = 0.25
# A server that hangs up this soon after each login is given longer and longer rests.
_BRIEF_SECONDS = 2.0
_MAX_REST_SECONDS = 60.0


def folder_changes(
    session: Session, folder: str, stop: Event, seconds: float
) -> Generator[bool, None, None]:
    """Do `Mailbox.changes` on a session that does nothing else, and drop it at the end."""
    listening: list[IMAPClient] = []
    connected_at, rest = -math.inf, 0.0

    def has_news(client: IMAPClient) -> bool:
        nonlocal connected_at, rest
        if client not in listening:
            is_brief = time.monotonic() - connected_at < _BRIEF_SECONDS
            rest = min(2 * rest + 0.1, _MAX_REST_SECONDS) if is_brief else 0.0
            stop.wait(rest)
            connected_at = time.monotonic()
            session.select(client, folder)
            commands.read_no_further_than_asked(client, session.count_download)
            listening[:] = [client]
            return True  # Anything may have happened while we were not connected.
        wait = deadline - time.monotonic()
        if client.has_capability("IDLE"):
            client.idle()
            _wait_for_line(client, stop, min(wait, RENEW_SECONDS))
            ask = client.idle_done
        else:
            stop.wait(min(wait, POLL_SECONDS))
            ask = client.noop
        if stop.is_set():
            session.drop()  # Saying goodbye could mean waiting for a server that is gone.
            return False
        _, lines = ask()
        commands.discard_news(client)
        return any(line[0] != b"OK" for line in lines)

    try:
        deadline = time.monotonic() + seconds
        while not stop.is_set():
            is_news = session.run(has_news)
            if not stop.is_set() and (is_news or time.monotonic() >= deadline):
                yield is_news
                deadline = time.monotonic() + seconds
    finally:
        session.drop()


def _wait_for_line(client: IMAPClient, stop: Event, seconds: float) -> None:
    connection = client.socket()
    if isinstance(connection, ssl.SSLSocket) and connection.pending():
        return
    deadline = time.monotonic() + seconds
    with selectors.DefaultSelector() as selector:
        selector.register(connection, selectors.EVENT_READ)
        while not stop.is_set() and (left := deadline - time.monotonic()) > 0:
            if selector.select(min(left, _STOP_SECONDS)):
                return
