"""The lines that a user adds to cron and procmail, written for their own folders."""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from spamfilter.accounts.discovery import Found
from spamfilter.config import CONFIG_NAME, Config

EVERY_FIVE_MINUTES = "*/5 * * * *"


def advice(folders: Sequence[Found], home: str, config: Config) -> str:
    """Say how to keep learning, and how to have new mail sorted."""
    text = _recipes(folders, home)
    has_imap = any(folder.kind == "imap" for folder in folders)
    if has_imap and not (config.imap_password_command or config.imap_token_command):
        text += (
            f"\n\ncron cannot ask for a password, so name a command that prints it, in "
            f'{Path(home, CONFIG_NAME)}:\n\nimap_password_command = "cat ~/.imap-password"'
        )
    return text


def _recipes(folders: Sequence[Found], home: str) -> str:
    inbox, junk = _inbox_and_junk(folders)
    sync = _command(home, "sync")
    learning = f"To keep learning, add this line with `crontab -e`:\n\n{_cron_line(sync)}"
    if not inbox or not junk:
        return (
            f"{learning}\n\nTo have new mail sorted too, run `spamfilter init` on a Maildir, an "
            "mbox or an IMAP account\n(imaps://user@host) that has an inbox and a Junk folder."
        )
    # In this order, so that the first `sync` does not take unfiltered spam for ham.
    sorting = _cron_line(_command(home, "filter", inbox.name, "--move-spam-to", junk.name), sync)
    if inbox.kind == "imap":
        return f"To sort new mail and keep learning, add this line with `crontab -e`:\n\n{sorting}"
    return (
        f"{learning}\n\nTo sort mail as it is delivered, put this at the top of ~/.procmailrc:\n\n"
        f"{_procmail_recipe(home, junk)}\n\n"
        f"Or, without procmail, use this cron line in place of the first:\n\n{sorting}"
    )


def _inbox_and_junk(folders: Sequence[Found]) -> tuple[Found | None, Found | None]:
    """Choose a pair that we may write to, in one account if possible."""
    writable = [folder for folder in folders if folder.kind != "other"]
    pairs = [
        (inbox, junk)
        for inbox in writable
        if inbox.role == "inbox"
        for junk in writable
        if junk.role == "junk" and (junk.kind == "imap") == (inbox.kind == "imap")
    ]
    return min(pairs, key=lambda pair: pair[0].kind != pair[1].kind, default=(None, None))


def _program(name: str) -> str:
    """Cron and procmail have a PATH of their own, so name the program beside this one in full."""
    return str(Path(sys.argv[0]).absolute().with_name(name))


def _command(home: str, *arguments: str) -> str:
    return shlex.join([_program("spamfilter"), "--home", home, *arguments]) + " >/dev/null"


def _cron_line(*commands: str) -> str:
    # cron reads % as the end of the line, even in quotes.
    return f"{EVERY_FIVE_MINUTES} " + "; ".join(commands).replace("%", r"\%")


def _procmail_recipe(home: str, junk: Found) -> str:
    start, target = (":0a", f"{junk.name}/") if junk.kind == "maildir" else (":0a:", junk.name)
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
