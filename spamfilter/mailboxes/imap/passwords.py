"""Where an account's password or token comes from: a command, the system keyring, or typing."""

import getpass
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from spamfilter.config import Config
from spamfilter.errors import ConfigError
from spamfilter.mailboxes.imap.address import Account
from spamfilter.mailboxes.imap.providers import provider_at

COMMAND_TIMEOUT_SECONDS = 120
KEYRING_SERVICE = "spamfilter"

_typed: dict[Account, str] = {}


@dataclass(frozen=True)
class Secret:
    text: str = field(repr=False)
    is_token: bool = False
    is_typed: bool = False


def find_secret(account: Account, config: Config) -> Secret:
    """Look anew for every login, since tokens expire and passwords change."""
    if account in _typed:
        return Secret(_typed[account], is_typed=True)
    provider = provider_at(account.host)
    advice = [provider.advice] if provider else []
    sources = [_from_token_command, _from_password_command, _from_keyring]
    needs_token = provider and provider.needs == "token"
    if needs_token:
        sources = [_from_token_command]
    elif provider:
        # The token command is probably there for another account, whose token must not come here.
        sources = [_from_password_command, _from_keyring, _from_token_command]
    lacks: list[str] = []
    for source in sources:
        try:
            return source(account, config)
        except _NotHereError as lack:
            lacks += lack.args
    if needs_token:
        raise ConfigError(" ".join([f"{account.url()} has no token.", *advice, *lacks]))
    if typed := _ask(account, "".join(advice)):
        _typed[account] = typed
        return Secret(typed, is_typed=True)
    wanted = (
        f"{account.url()} needs a password. Set imap_password_command or imap_token_command in "
        "config.toml, or run this in a terminal and type it."
    )
    raise ConfigError(" ".join([wanted, *advice, *lacks]))


def offer_to_type(account: Account, config: Config) -> None:
    """At the start of an account that takes a password, ask before sending it another's token."""
    provider = provider_at(account.host)
    if not provider or provider.needs == "token" or account in _typed:
        return
    if config.imap_token_command and not config.imap_password_command:
        try:
            _from_keyring(account, config)
        except _NotHereError:
            if typed := _ask(account, f"{provider.advice} Type nothing to use imap_token_command."):
                _typed[account] = typed


def typed_password(account: Account) -> str | None:
    """Return what the user typed for the account in this run, unless the server refused it."""
    return _typed.get(account)


def forget_typed_password(account: Account) -> None:
    _typed.pop(account, None)


def has_keyring() -> bool:
    """Is there a keyring fit for passwords? One that keeps them in a plain file is not."""
    with _using_keyring():
        import keyring

        return bool(keyring.get_keyring().priority >= 1)


def keep_password(account: Account, password: str) -> None:
    if not has_keyring():
        raise ConfigError("There is no system keyring. Set imap_password_command in config.toml.")
    with _using_keyring():
        import keyring

        keyring.set_password(KEYRING_SERVICE, account.url(), password)


class _NotHereError(Exception):
    """A source has nothing for this account. It may say why."""


def _from_token_command(account: Account, config: Config) -> Secret:
    return Secret(_run("imap_token_command", config.imap_token_command, account), is_token=True)


def _from_password_command(account: Account, config: Config) -> Secret:
    return Secret(_run("imap_password_command", config.imap_password_command, account))


def _from_keyring(account: Account, _: Config) -> Secret:
    try:
        with _using_keyring():
            import keyring

            password = has_keyring() and keyring.get_password(KEYRING_SERVICE, account.url())
    except ConfigError as error:
        raise _NotHereError(str(error)) from error
    if not password:
        raise _NotHereError
    return Secret(password)


@contextmanager
def _using_keyring() -> Iterator[None]:
    try:
        yield
    except ConfigError:
        raise
    except Exception as error:  # Each backend has errors of its own, such as D-Bus's.
        raise ConfigError(f"The system keyring cannot be used: {error}") from error


def _run(setting: str, command: str, account: Account) -> str:
    if not command:
        raise _NotHereError
    names = {"SPAMFILTER_IMAP_USER": account.user, "SPAMFILTER_IMAP_HOST": account.host}
    # No error shows the command or its output: either may hold the secret.
    try:
        done = subprocess.run(
            command,
            shell=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            env=os.environ | names,
            timeout=COMMAND_TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise ConfigError(f"{setting} gave no answer in {COMMAND_TIMEOUT_SECONDS} s.") from None
    if done.returncode:
        raise ConfigError(f"{setting} failed with exit status {done.returncode}.")
    secret = done.stdout.decode("utf-8-sig", "replace").partition("\n")[0].removesuffix("\r")
    if not secret:
        raise _NotHereError(f"{setting} printed nothing on its first line.")
    return secret


def _ask(account: Account, advice: str) -> str:
    # Several threads would ask at once, and Ctrl-C would leave the terminal without its echo.
    if sys.stdin and sys.stdin.isatty() and threading.current_thread() is threading.main_thread():
        with suppress(EOFError):
            return getpass.getpass(f"{advice}\nPassword for {account.url()}: ".lstrip())
    return ""
