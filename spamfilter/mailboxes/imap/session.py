"""One connection for each IMAP account, which comes back after a drop."""

import imaplib
import math
import socket
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import ClassVar, NamedTuple, TypeVar

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError

from spamfilter.config import Config
from spamfilter.errors import MailboxError, SpamfilterError
from spamfilter.mailboxes.errors import CalledOffError, LoginRefusedError, ServerUnavailableError
from spamfilter.mailboxes.imap import commands
from spamfilter.mailboxes.imap.address import Account
from spamfilter.mailboxes.imap.connecting import connect, hang_up

Answer = TypeVar("Answer")

RETRY_PAUSES_SECONDS = (0, 1, 3)
# How long a failure to connect answers for the account's other folders.
FAILURE_SECONDS = 10.0

# A search answers with every UID on one line, and imaplib would refuse a folder of 150,000.
imaplib._MAXLINE = 64 * 2**20  # type: ignore[attr-defined]


class Selected(NamedTuple):
    """What the server said on opening a folder."""

    folder: str
    writable: bool
    validity: int
    lasting_flags: set[str]
    """Those that it stores, in lower case. With `\\*` it takes new keywords."""


class Session:
    """Shared by the folders of an account that one thread has open, as servers allow few."""

    _open: ClassVar[dict[tuple[Account, Config, int], "Session"]] = {}
    _downloaded: ClassVar[Counter[Account]] = Counter()
    _counting: ClassVar = threading.Lock()

    def __init__(self, account: Account, home: str, config: Config) -> None:
        self.account = account
        self._home, self._config = home, config
        self._key = account, config, threading.get_ident()
        self._client: IMAPClient | None = None
        self._selected: Selected | None = None
        self._users = 0
        self._was_connected = False
        self._failure: SpamfilterError | None = None
        self._failed_until = 0.0
        self._is_called_off = False
        self._connections: SimpleQueue[IMAPClient | Exception] = SimpleQueue()

    @classmethod
    def join(cls, account: Account, home: str, config: Config) -> "Session":
        """Return the account's session, which connects when first used. Pair with `leave`."""
        session = cls(account, home, config)
        session = cls._open.setdefault(session._key, session)
        session._users += 1
        return session

    def another(self) -> "Session":
        """Return a session that shares its connection with no folder. End it with `drop`."""
        return Session(self.account, self._home, self._config)

    def leave(self) -> None:
        self._users -= 1
        if self._users == 0:
            del self._open[self._key]
            if self._client:
                # Never CLOSE, which expunges whatever the user has marked as deleted.
                with suppress(IMAPClientError, OSError):
                    self._client.logout()
            self.drop()

    @property
    def downloaded(self) -> int:
        return self._downloaded[self.account]

    def count_download(self, size: int) -> None:
        with self._counting:
            self._downloaded[self.account] += size

    def run(self, step: Callable[[IMAPClient], Answer]) -> Answer:
        """Do one step. If the connection drops, do it again on a new one."""
        if self._failure and time.monotonic() < self._failed_until:
            raise self._failure
        try:
            return self._run_with_retries(step)
        except SpamfilterError as error:
            # Another try for every folder would only time out again, or get the account locked.
            self._failure = None if self._client else error
            is_final = isinstance(error, LoginRefusedError)
            self._failed_until = math.inf if is_final else time.monotonic() + FAILURE_SECONDS
            raise

    def run_in(
        self,
        folder: str,
        validity: int,
        step: Callable[[IMAPClient], Answer],
        *,
        writable: bool = False,
    ) -> Answer:
        """Do a step on a folder's UIDs, unless they have come to mean other messages."""

        def checked(client: IMAPClient) -> Answer:
            if self.select(client, folder, writable=writable).validity != validity:
                address = self.account.url(folder)
                raise MailboxError(f"The server has just renumbered {address}. Run this again.")
            return step(client)

        return self.run(checked)

    def _run_with_retries(self, step: Callable[[IMAPClient], Answer]) -> Answer:
        pauses = iter(RETRY_PAUSES_SECONDS)
        while not self._is_called_off:
            try:
                self._client = self._client or self._connect()
                self._was_connected = True
                return step(self._client)
            except (IMAPClientAbortError, OSError) as error:
                self.drop()
                if self._is_called_off:
                    break
                pause = next(pauses, None)
                # A server that was never reached is more likely mistyped than restarting.
                if pause is None or not self._was_connected:
                    raise ServerUnavailableError(
                        f"No connection to {self.account.url()}: {error}"
                    ) from error
                time.sleep(pause)
            except IMAPClientError as error:
                raise commands.refusal(self.account.url(), error) from error
        raise CalledOffError

    def select(self, client: IMAPClient, folder: str, *, writable: bool = False) -> Selected:
        """Within a step, make a folder the current one."""
        if not self._selected or self._selected[:2] != (folder, writable):
            self._selected = None
            try:
                answer = client.select_folder(folder, readonly=not writable)
            except IMAPClient.ReadOnlyError as error:
                raise MailboxError(f"{self.account.url(folder)} is read-only.") from error
            except IMAPClientAbortError:
                raise
            except IMAPClientError as error:
                raise commands.refusal(f"Cannot open {self.account.url(folder)}", error) from error
            lasting = commands.flag_names(answer.get(b"PERMANENTFLAGS", ()))
            self._selected = Selected(folder, writable, answer[b"UIDVALIDITY"], lasting)
        return self._selected

    def deselect(self, client: IMAPClient) -> None:
        """Within a step, leave the current folder, of which STATUS may give old figures."""
        if self._selected:
            self._selected = None
            if client.has_capability("UNSELECT"):
                client.unselect_folder()
            else:
                client.noop()

    def drop(self) -> None:
        if self._client:
            hang_up(self._client)
        self._client = self._selected = None

    def call_off(self) -> None:
        """From another thread, make the step in progress and all later ones fail at once."""
        self._is_called_off = True
        self._connections.put(CalledOffError())
        if client := self._client:
            # Not a TLS socket's own method, which would take the encryption off it first.
            with suppress(OSError):
                socket.socket.shutdown(client.socket(), socket.SHUT_RDWR)

    def _connect(self) -> IMAPClient:
        begin = partial(connect, self.account, self._home, self._config, self.count_download)
        if threading.current_thread() is threading.main_thread():
            return begin()

        # Nothing can break into a look-up, a handshake or a password command, so we wait beside it.
        def hand_over() -> None:
            try:
                self._connections.put(begin())
            except Exception as error:
                self._connections.put(error)

        threading.Thread(target=hand_over, daemon=True).start()
        if isinstance(outcome := self._connections.get(), Exception):
            raise outcome
        return outcome
