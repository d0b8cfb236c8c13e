"""The last step of `init`. Each change outside the home folder needs a yes of its own."""

import os
import shlex
import sys
from collections.abc import Sequence

import typer

from spamfilter.accounts import recipes
from spamfilter.accounts.register import Account
from spamfilter.accounts.watching.presence import is_watched
from spamfilter.accounts.watching.startup import service_for
from spamfilter.cli.common import notify
from spamfilter.config import Config
from spamfilter.errors import ConfigError
from spamfilter.mailboxes.imap import passwords
from spamfilter.mailboxes.imap.address import parse_address
from spamfilter.system.display import printable


def agrees(question: str) -> bool:
    """Ask a question to which the answer is no unless it is given."""
    try:
        return typer.confirm(printable(question), False)
    except typer.Abort:
        if sys.stdin.isatty():
            raise
        print()
        return False  # A script has answered only the earlier questions.


def put_to_work(accounts: Sequence[Account], home: str, config: Config, *, may_ask: bool) -> None:
    _say(recipes.summary(accounts, home))
    print("To settle the mail that the filter is unsure of, run `spamfilter review` now and then.")
    servers = [address for account in accounts for address in account.servers()]
    typed = [each for each in servers if passwords.typed_password(parse_address(each)[0])]
    unkept = [each for each in typed if not (may_ask and _offer_keyring(each))]
    if unkept:
        _say(recipes.password_advice(unkept, home))
    if is_watched(home):
        _say("The watcher that is running serves these accounts.")
    elif unkept or not (may_ask and _offer_service(home)):
        _say(recipes.ways_to_run(accounts, home))
        if len(unkept) < len(servers) and not (
            config.imap_password_command or config.imap_token_command
        ):
            _say("cron usually cannot open the keyring, and then needs imap_password_command.")


def _offer_keyring(address: str) -> bool:
    server, _ = parse_address(address)
    try:
        if not passwords.has_keyring():
            return False
        print()
        if not agrees(f"Keep the password for {address} in the system keyring?"):
            return False
        passwords.keep_password(server, passwords.typed_password(server) or "")
    except ConfigError as error:
        notify(str(error))
        return False
    undo = [sys.executable, "-m", "keyring", "del", passwords.KEYRING_SERVICE, address]
    print(printable(f"It is kept. To undo this: {shlex.join(undo)}"))
    return True


def _offer_service(home: str) -> bool:
    service = service_for(home)
    # The address of a store may hold a password, which does not belong in the service's file.
    if not service or os.environ.get("SPAMFILTER_STORE"):
        return False
    if service.is_installed():
        _say(f"The watcher is installed, but not running. Start it: {service.restart_command}")
        return True
    print()
    if not agrees(f"Sort mail as it arrives, now and from each login, through a {service.kind}?"):
        return False
    try:
        service.install()
    except ConfigError as error:
        notify(str(error))
        return False
    print(printable(f"The watcher is started. To see its log: {service.log_command}"))
    print(printable(f"To undo this: {service.undo_command}"))
    return True


def _say(paragraphs: str) -> None:
    print("", *map(printable, paragraphs.split("\n")), sep="\n")
