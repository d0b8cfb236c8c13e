"""Open a connection to an account: encrypted, and logged in."""

import ssl
from collections.abc import Callable
from contextlib import suppress

from imapclient import IMAPClient

from spamfilter.config import Config
from spamfilter.errors import MailboxError
from spamfilter.mailboxes.errors import LoginRefusedError
from spamfilter.mailboxes.imap import commands
from spamfilter.mailboxes.imap.address import Account
from spamfilter.mailboxes.imap.login import log_in
from spamfilter.mailboxes.imap.passwords import Secret, find_secret
from spamfilter.mailboxes.imap.refusals import Refusals

TIMEOUT_SECONDS = 60


def connect(
    account: Account, home: str, config: Config, count: Callable[[int], None]
) -> IMAPClient:
    """`count` is told the size of all that the server sends."""
    # Fetched first, so that no server is kept waiting while someone types.
    secret = find_secret(account, config)
    refusals = Refusals(home, account)
    if not secret.is_typed:
        refusals.check(secret.text)
    try:
        client = _open(account, secret, count)
    except LoginRefusedError as error:
        raise error if secret.is_typed else refusals.note(secret.text, error) from None
    except ssl.SSLCertVerificationError as error:
        raise MailboxError(
            f"The certificate of {account.host} is not trusted: {error.verify_message}. "
            "For a certificate of your own, name its file in SSL_CERT_FILE."
        ) from error
    except UnicodeError:
        raise MailboxError(f"{account.url()} cannot take this name or password.") from None
    refusals.forget()
    return client


def hang_up(client: IMAPClient) -> None:
    with suppress(OSError):
        client.shutdown()


def _open(account: Account, secret: Secret, count: Callable[[int], None]) -> IMAPClient:
    is_tls = account.scheme == "imaps"
    context = ssl.create_default_context() if is_tls or account.needs_starttls else None
    client = IMAPClient(
        account.host, account.port, ssl=is_tls, ssl_context=context, timeout=TIMEOUT_SECONDS
    )
    try:
        client.normalise_times = False
        commands.count_received(client, count)
        if account.needs_starttls:
            if not client.has_capability("STARTTLS"):
                raise MailboxError(
                    f"{account.url()} offers no encryption, so the password was not sent. "
                    "Try imaps://."
                )
            client.starttls(context)
        log_in(client, account, secret)
    except BaseException:
        hang_up(client)
        raise
    return client
