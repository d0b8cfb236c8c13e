"""Log in to each account, and see whether anything still plays its rounds."""

import shlex
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from spamfilter.accounts.register import ACCOUNTS_NAME, Account
from spamfilter.accounts.watching.health import AccountHealth, account_health, ago
from spamfilter.accounts.watching.presence import is_watched, was_watched
from spamfilter.accounts.watching.startup import service_for
from spamfilter.config import Config
from spamfilter.errors import SpamfilterError
from spamfilter.mailboxes import ACCOUNT_ERRORS, open_mailbox
from spamfilter.mailboxes.imap.address import parse_address
from spamfilter.mailboxes.imap.passwords import typed_password
from spamfilter.mailboxes.imap.refusals import Refusals
from spamfilter.system.findings import Finding

# An hourly cron job passes.
OVERDUE_SECONDS = 70 * 60


def check_accounts(accounts: Sequence[Account], home: str, config: Config) -> Iterator[Finding]:
    healths = account_health(home)
    for account, health in zip(accounts, healths, strict=True):
        yield from _check_account(account, health, home, config)
    if accounts:
        yield _check_rounds(healths, home)


def _check_account(
    account: Account, health: AccountHealth, home: str, config: Config
) -> Iterator[Finding]:
    name, servers = account.name, [parse_address(each)[0] for each in account.servers()]
    for server in servers:
        Refusals(home, server).forget()
    try:
        faults = _open_folders(account, health, home, config)
    except SpamfilterError as error:
        yield Finding("account", f"{name} cannot be reached", str(error))
        return
    if faults:
        fix = f"Mend {ACCOUNTS_NAME}, or stop following the folder: spamfilter sync --stop PATH"
        yield from (Finding("account", f"{name}: {fault}", fix) for fault in faults)
        return
    opens = f"{name} {'takes the login' if servers else 'is there'}, and its folders open"
    if any(map(typed_password, servers)):
        fix = "No unattended round can do that. Run `spamfilter init` again, and take its advice."
        yield Finding("account", f"{name} takes the login, but the password had to be typed", fix)
    elif health.is_failing:
        failure = f"its last round failed {ago(health.last_failed_round)}: {health.last_error}"
        fix = (
            f"Try `spamfilter run --account {shlex.quote(name)}`. If that works, cron or the "
            "watcher lacks something of this shell's, such as its PATH or the keyring."
        )
        yield Finding("account", f"{opens}, but {failure}", fix)
    else:
        yield Finding("account", f"{opens}; last good round {ago(health.last_good_round)}")


def _open_folders(account: Account, health: AccountHealth, home: str, config: Config) -> list[str]:
    """Return the faults of single folders. One that fails the whole account is raised."""
    faults = []
    with ExitStack() as stack:
        for address in account.servers():
            stack.enter_context(open_mailbox(address, home, config)).reach()
        for name, place in account.places():
            try:
                with open_mailbox(name, home, config) as mailbox:
                    mailbox.version()
            except ACCOUNT_ERRORS:
                raise
            except (SpamfilterError, OSError) as error:
                # A round creates these if they are missing, and fails if it cannot.
                if health.is_failing or not (place == "unsure" or name == account.junk):
                    faults.append(str(error))
    return faults


def _check_rounds(healths: Sequence[AccountHealth], home: str) -> Finding:
    stalest = min(healths, key=lambda health: health.last_round)
    last = f"the last round of {stalest.name} was {ago(stalest.last_round)}"
    if not stalest.last_round:
        last = f"{stalest.name} has had no round"
    is_overdue = time.time() - stalest.last_round > OVERDUE_SECONDS
    service = service_for(home)
    start = "Start `spamfilter run --watch`, or have cron call `spamfilter run`."
    is_installed = bool(service and service.is_installed())
    if service and is_installed:
        start = f"See why with `{service.log_command}`, then run `{service.restart_command}`."
    if is_watched(home):
        if is_overdue:
            return Finding("rounds", f"a watcher is running, but {last}", f"Stop it. {start}")
        return Finding("rounds", "a watcher is running")
    if is_installed or was_watched(home):
        return Finding("rounds", f"the watcher has stopped; {last}", start)
    if is_overdue:
        text = f"no watcher is running, and cron seems to have stopped: {last}"
        return Finding("rounds", text, start)
    return Finding("rounds", f"no watcher is running, so sorting is left to cron; {last}")
