"""Remember that a password was refused, so that unattended rounds do not get the account locked."""

import hashlib
import os
import time
from contextlib import suppress

from spamfilter.errors import MailboxError
from spamfilter.mailboxes.durable import recovery_path, remove_durably, write_durably
from spamfilter.mailboxes.errors import LoginRefusedError
from spamfilter.mailboxes.imap.address import Account

# Servers do refuse a good password now and then, and none locks an account for four tries a day.
RETRY_HOURS = 6
# Enough to notice a new password, and far too little to tell anyone which the old one was.
_CHECK_BYTES = 2


class Refusals:
    """One account's last refusal, as a file in the home folder. Without one, nothing is kept."""

    def __init__(self, home: str, account: Account) -> None:
        self._account = account
        self._path = recovery_path(home, account.url(), "refused") if os.path.isdir(home) else ""

    def check(self, password: str) -> None:
        """Raise the refusal again, if it was of this password and is recent."""
        with suppress(OSError), open(self._path, "rb") as file:
            hours = (time.time() - os.fstat(file.fileno()).st_mtime) / 3600
            if abs(hours) < RETRY_HOURS and file.read(_CHECK_BYTES) == self._check_of(password):
                raise LoginRefusedError(file.read().decode(errors="replace"))

    def note(self, password: str, error: LoginRefusedError) -> LoginRefusedError:
        """Keep a refusal, and return it with a word on what happens next."""
        if not self._path:
            return error
        text = (
            f"{error} This password is not sent again for {RETRY_HOURS} hours: "
            "change it, or try it at once with `spamfilter doctor`."
        )
        with suppress(MailboxError):
            write_durably(self._path, [self._check_of(password), text.encode(errors="replace")])
            return LoginRefusedError(text)
        return error

    def forget(self) -> None:
        with suppress(OSError):
            remove_durably(self._path)

    def _check_of(self, password: str) -> bytes:
        text, salt = password.encode(errors="replace"), self._account.url().encode()
        return hashlib.pbkdf2_hmac("sha256", text, salt, 100_000, _CHECK_BYTES)
