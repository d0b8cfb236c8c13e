"""The lines that a user gives to a shell, cron or procmail, written for their own folders."""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from spamfilter.accounts.register import ACCOUNTS_NAME, Account
from spamfilter.config import CONFIG_NAME
from spamfilter.mailboxes import IMAP_SCHEMES

EVERY_FIVE_MINUTES = "*/5 * * * *"


def ways_to_run(accounts: Sequence[Account], home: str) -> str:
    """Say how to have new mail sorted, and how to keep learning."""
    sorted_accounts = [account for account in accounts if account.is_sorted]
    purpose = "sort new mail and keep learning" if sorted_accounts else "keep learning"
    paragraphs = [
        f"To {purpose}, leave this running:",
        shlex.join(command_line(home, "run", "--watch")),
        "Or, to do so every five minutes, add this line with `crontab -e`:",
        _cron_line(home),
    ]
    if local := [each for each in sorted_accounts if not each.junk.startswith(IMAP_SCHEMES)]:
        paragraphs[:0] = [
            "If procmail delivers your mail, it can file spam on arrival. "
            "Put this at the top of ~/.procmailrc:",
            _procmail_recipe(home, local[0]),
        ]
    return "\n\n".join(paragraphs)


def password_advice(addresses: Sequence[str], home: str) -> str:
    return (
        f"Unattended rounds cannot ask for the password of {' or '.join(addresses)}. "
        f"Name a command that prints it, in {Path(home, CONFIG_NAME)}:\n\n"
        'imap_password_command = "cat ~/.imap-password-$SPAMFILTER_IMAP_USER"'
    )


def command_line(home: str, *arguments: str) -> list[str]:
    return [_program("spamfilter"), "--home", home, *arguments]


def summary(accounts: Sequence[Account], home: str) -> str:
    lines = [f"Your accounts are in {Path(home, ACCOUNTS_NAME)}, which you can edit."]
    for account in accounts:
        if account.is_sorted:
            unsure = f", and unsure mail to {account.unsure}" if account.unsure else ""
            lines.append(f"  {account.name}: spam goes to {account.junk}{unsure}")
        else:
            lines.append(f"  {account.name}: only learned from")
    if not all(account.is_sorted for account in accounts):
        lines.append(
            "To be sorted, an account needs an inbox and a Junk folder: Maildirs, mboxes, or on "
            "IMAP (imaps://user@host)."
        )
    return "\n".join(lines)


def _program(name: str) -> str:
    """Cron and procmail have a PATH of their own, so name the program beside this one in full."""
    return str(Path(sys.argv[0]).absolute().with_name(name))


def _cron_line(home: str) -> str:
    command = shlex.join(command_line(home, "run"))
    # cron reads % as the end of the line, even in quotes.
    return f"{EVERY_FIVE_MINUTES} {command} >/dev/null".replace("%", r"\%")


def _procmail_recipe(home: str, account: Account) -> str:
    junk = account.junk
    # One that is yet to be created will be of the inbox's kind.
    is_maildir = Path(junk if Path(junk).exists() else account.inbox).is_dir()
    start, target = (":0a", f"{junk}/") if is_maildir else (":0a:", junk)
    return "\n".join(
        [
            f"SPAMFILTER_HOME={shlex.quote(home)}",
            ":0fw",
            f"| {shlex.quote(_program('spamfilter-hook'))}",
            start,
            "* ^^(From .*$)?X-Spamfilter: spam",
            shlex.quote(target),
        ]
    )
