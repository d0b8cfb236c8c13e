"""`spamfilter doctor`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from spamfilter.cli.common import Home
from spamfilter.errors import SpamfilterError
from spamfilter.system.display import printable
from spamfilter.system.findings import Finding
from spamfilter.system.home import find_home


def doctor(
    hook: Annotated[
        str | None,
        typer.Option(
            metavar="COMMAND",
            help="The hook as your recipe runs it. Default: the installed one, with no options.",
        ),
    ] = None,
    home: Home = None,
) -> None:
    """Check the accounts, the watcher or cron job, and the way from delivery to the model.

    Logs in to each account. Unless all are on IMAP, it also sends a message through
    spamfilter-hook as a mail server would, with an empty environment. Run it as the user who
    receives the mail. Exits 1 if there is something to fix.

    \b
    Examples:
      spamfilter doctor
      spamfilter doctor --home /srv/spam --hook '/opt/bin/spamfilter-hook --home /srv/spam'
    """
    healthy = True
    for finding in _examine(find_home(home), hook):
        print(
            printable(f"{'FIX' if finding.fix else 'ok':4}{finding.topic:10}{finding.text}"),
            flush=True,
        )
        if finding.fix:
            healthy = False
            print(printable(f"{'':14}{finding.fix}"))
    if not healthy:
        raise typer.Exit(1)


def _examine(home: str, hook: str | None) -> Iterator[Finding]:
    from spamfilter.accounts.rounds.database import current_accounts
    from spamfilter.accounts.watching.checkup import check_accounts
    from spamfilter.config import load_config
    from spamfilter.delivery.doctor import examine

    try:
        config, accounts = load_config(home), current_accounts(home)
    except SpamfilterError as error:
        yield Finding("settings", f"cannot use the files in {home}", str(error))
        return
    is_all_remote = bool(accounts) and all(account.servers() for account in accounts)
    yield from examine(home, hook, with_hook=bool(hook) or not is_all_remote)
    yield from check_accounts(accounts, home, config)
