"""Log in with one try, and tell a wrong password from a server in trouble."""

import re
from contextlib import suppress

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError, LoginError

from spamfilter.mailboxes.errors import LoginRefusedError, ServerUnavailableError, TokenRefusedError
from spamfilter.mailboxes.imap import commands
from spamfilter.mailboxes.imap.address import Account
from spamfilter.mailboxes.imap.passwords import Secret, forget_typed_password
from spamfilter.mailboxes.imap.providers import provider_at


def log_in(client: IMAPClient, account: Account, secret: Secret) -> None:
    try:
        if secret.is_token:
            client.oauth2_login(account.user, secret.text)
        elif _suits_login(client, account.user, secret.text):
            client.login(account.user, secret.text)
        else:
            client.plain_login(account.user, secret.text)
    except LoginError as error:
        # imaplib gives the server's words as Python writes bytes.
        answer = re.sub(r"""^b(['"])(.*)\1$""", r"\2", str(error))
        answer = _hide(secret.text, answer)
        is_refusal = "AUTHENTICATIONFAILED" in answer
        if isinstance(error.__context__, IMAPClientAbortError) and not is_refusal:
            raise IMAPClientAbortError(answer) from None
        if commands.is_passing(answer) and not is_refusal:
            raise ServerUnavailableError(f"{account.url()} takes no login now: {answer}") from None
        if secret.is_token:
            raise TokenRefusedError(f"{account.url()} refused the token: {answer}") from None
        forget_typed_password(account)
        advice = f" {provider.advice}" if (provider := provider_at(account.host)) else ""
        raise LoginRefusedError(f"{account.url()} refused the login: {answer}{advice}") from None
    _introduce(client)


def _hide(secret: str, answer: str) -> str:
    """A server may repeat what it was sent, to which IMAP and Python both add backslashes."""
    return re.sub(r"\\*".join(map(re.escape, secret.replace("\\", "") or secret)), "...", answer)


def _suits_login(client: IMAPClient, user: str, password: str) -> bool:
    """Prefer LOGIN, since iCloud offers PLAIN and refuses it. But LOGIN carries only ASCII."""
    if not client.has_capability("AUTH=PLAIN"):
        return True
    is_plain_text = re.fullmatch(r"[\w.@+=/-]+", user, re.ASCII) and re.fullmatch(
        "[ -~]+", password
    )
    return bool(is_plain_text) and not client.has_capability("LOGINDISABLED")


def _introduce(client: IMAPClient) -> None:
    """163.com and 126.com open no folder for a program that has not given its name."""
    if client.has_capability("ID"):
        with suppress(IMAPClientError):  # A lost connection shows again at the next command.
            client.id_({"name": "spamfilter"})
