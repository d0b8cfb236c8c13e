"""One connection for each IMAP account: logging in, and coming back after a drop."""

import getpass
import imaplib
import os
import ssl
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import ClassVar, TypeVar

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError, LoginError

from spamfilter.config import Config
from spamfilter.errors import ConfigError, MailboxError, SpamfilterError
from spamfilter.mailboxes.imap_address import Account

Answer = TypeVar("Answer")

TIMEOUT_SECONDS = 60
SECRET_TIMEOUT_SECONDS = 120
RETRY_PAUSES_SECONDS = (0, 1, 3)

# A search answers with every UID on one line, and imaplib would refuse a folder of 150,000.
imaplib._MAXLINE = 64 * 2**20  # type: ignore[attr-defined]


class Session:
    """Shared by an account's open folders, because servers allow only a few connections each."""

    _open: ClassVar[dict[tuple[Account, Config], "Session"]] = {}

    def __init__(self, account: Account, config: Config) -> None:
        self.account = account
        self._config = config
        self._client: IMAPClient | None = None
        self._selected: tuple[str, bool] | None = None
        self._validity = 0
        self._users = 0
        self._failure: SpamfilterError | None = None

    @classmethod
    def join(cls, account: Account, config: Config) -> "Session":
        """Return the account's session, which connects when first used. Pair with `leave`."""
        session = cls._open.setdefault((account, config), cls(account, config))
        session._users += 1
        return session

    def leave(self) -> None:
        self._users -= 1
        if self._users == 0:
            del self._open[self.account, self._config]
            if self._client:
                # Never CLOSE, which expunges whatever the user has marked as deleted.
                with suppress(IMAPClientError, OSError):
                    self._client.logout()
            self._drop()

    def run(self, step: Callable[[IMAPClient], Answer]) -> Answer:
        """Do one step. If the connection drops, do it again on a new one."""
        if self._failure:
            raise self._failure
        try:
            return self._run_with_retries(step)
        except SpamfilterError as error:
            # Another try for every folder would only time out again, or get the account locked.
            self._failure = None if self._client else error
            raise

    def _run_with_retries(self, step: Callable[[IMAPClient], Answer]) -> Answer:
        pauses = iter(RETRY_PAUSES_SECONDS)
        # A server that was never reached is more likely mistyped than restarting.
        was_connected = self._client is not None
        while True:
            try:
                self._client = self._client or self._connect()
                was_connected = True
                return step(self._client)
            except (IMAPClientAbortError, OSError) as error:
                self._drop()
                pause = next(pauses, None)
                if pause is None or not was_connected:
                    raise MailboxError(f"No connection to {self.account.url()}: {error}") from error
                time.sleep(pause)
            except IMAPClientError as error:
                raise MailboxError(f"{self.account.url()}: {error}") from error

    def select(self, client: IMAPClient, folder: str, *, writable: bool = False) -> int:
        """Within a step, make a folder the current one, and return its UIDVALIDITY."""
        if self._selected != (folder, writable):
            self._selected = None
            try:
                answer = client.select_folder(folder, readonly=not writable)
            except IMAPClient.ReadOnlyError as error:
                raise MailboxError(f"{self.account.url(folder)} is read-only.") from error
            except IMAPClientAbortError:
                raise
            except IMAPClientError as error:
                raise MailboxError(f"Cannot open {self.account.url(folder)}: {error}") from error
            self._selected, self._validity = (folder, writable), answer[b"UIDVALIDITY"]
        return self._validity

    def _drop(self) -> None:
        if self._client:
            with suppress(OSError):
                self._client.shutdown()
        self._client = self._selected = None

    def _connect(self) -> IMAPClient:
        account = self.account
        # Fetched first, so that no server is kept waiting while someone types.
        secret = _secret(account, self._config)
        context = ssl.create_default_context() if _is_encrypted(account) else None
        try:
            client = self._client = IMAPClient(
                account.host,
                account.port,
                ssl=account.scheme == "imaps",
                ssl_context=context,
                timeout=TIMEOUT_SECONDS,
            )
            client.normalise_times = False
            if account.needs_starttls:
                if not client.has_capability("STARTTLS"):
                    raise MailboxError(
                        f"{account.url()} offers no encryption, so the password was not sent. "
                        "Try imaps://."
                    )
                client.starttls(context)
            self._log_in(client, secret)
        except BaseException as error:
            self._drop()
            if isinstance(error, ssl.SSLCertVerificationError):
                raise MailboxError(
                    f"The certificate of {account.host} is not trusted: {error.verify_message}. "
                    "For a certificate of your own, name its file in SSL_CERT_FILE."
                ) from error
            if isinstance(error, UnicodeError):
                raise MailboxError(f"{account.url()} cannot take this name or password.") from None
            raise
        return client

    def _log_in(self, client: IMAPClient, secret: str) -> None:
        user = self.account.user
        try:
            if self._config.imap_token_command:
                client.oauth2_login(user, secret)
            elif client.has_capability("AUTH=PLAIN"):
                client.plain_login(user, secret)  # LOGIN cannot carry anything but ASCII.
            else:
                client.login(user, secret)
        except LoginError as error:
            answer = str(error).replace(secret, "...")
            raise MailboxError(f"{self.account.url()} refused the login: {answer}") from None


def _is_encrypted(account: Account) -> bool:
    return account.scheme == "imaps" or account.needs_starttls


def _secret(account: Account, config: Config) -> str:
    """Get the token or password. A command is run for every login, since tokens expire."""
    command = config.imap_token_command or config.imap_password_command
    if not command:
        return _ask_password(account)
    setting = "imap_token_command" if config.imap_token_command else "imap_password_command"
    names = {"SPAMFILTER_IMAP_USER": account.user, "SPAMFILTER_IMAP_HOST": account.host}
    # No error shows the command or its output: either may hold the secret.
    try:
        done = subprocess.run(
            command,
            shell=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            env=os.environ | names,
            timeout=SECRET_TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise ConfigError(f"{setting} gave no answer in {SECRET_TIMEOUT_SECONDS} s.") from None
    if done.returncode:
        raise ConfigError(f"{setting} failed with exit status {done.returncode}.")
    secret = done.stdout.decode("utf-8-sig", "replace").partition("\n")[0].removesuffix("\r")
    if not secret:
        raise ConfigError(f"{setting} printed nothing on its first line.")
    return secret


@cache
def _ask_password(account: Account) -> str:
    with suppress(EOFError):
        if sys.stdin.isatty() and (typed := getpass.getpass(f"Password for {account.url()}: ")):
            return typed
    raise ConfigError(
        f"{account.url()} needs a password. Set imap_password_command or imap_token_command in "
        "config.toml, or run this in a terminal and type it."
    )
