"""The `status` command."""

from contextlib import closing
from json import dumps
from typing import TYPE_CHECKING

from spamfilter.cli.common import Home, Json, User, notify
from spamfilter.errors import SpamfilterError
from spamfilter.system.display import printable

if TYPE_CHECKING:
    from spamfilter.accounts.watching.health import AccountHealth


def status(json: Json = False, user: User = None, home: Home = None) -> None:
    """Show what the model holds, how each account is doing, and what to do next.

    \b
    Example:
      spamfilter status --json
    """
    from spamfilter.accounts.history.summary import last_month
    from spamfilter.accounts.watching.health import account_health
    from spamfilter.accounts.watching.presence import is_watched
    from spamfilter.config import load_config
    from spamfilter.engine.status import read_status
    from spamfilter.store import open_store
    from spamfilter.system.home import find_home

    home = find_home(home)
    config = load_config(home)
    with (
        closing(open_store(home, config, user)) as store,
        closing(open_store(home, config)) as site,
    ):
        found = read_status(home, config, store, None if user is None else site)
    try:
        accounts = account_health(home) if user is None else []
    except SpamfilterError as error:
        notify(str(error))
        accounts = []
    tally = last_month(home, config) if user is None else None
    if json:
        rounds = {"accounts": [each._asdict() for each in accounts], "watching": is_watched(home)}
        month = {"last_30_days": tally._asdict()} if tally else {}
        print(dumps(found._asdict() | (rounds if accounts else {}) | month))
        return
    stemming = f", with {found.stemming} stemming" if found.stemming else ""
    print(f"Learned:     {found.ham:,} ham and {found.spam:,} spam")
    if found.doubted:
        print(f"Doubted:     {found.doubted:,} of those, which the rest contradict")
    if found.stale:
        print(f"Stale:       {found.stale:,} of those; `train` or `sync` on them reads them afresh")
    print(f"Tokens:      {found.tokens:,}")
    print(f"Classifier:  {found.classifier}{stemming}")
    print(f"Cut-offs:    ham below {found.ham_cutoff:g}, spam above {found.spam_cutoff:g}")
    print(f"Home:        {printable(found.home)}")
    print(f"Store:       {printable(found.store)}")
    if tally:
        print(f"Last 30 days: {tally.sentence()}")
    if accounts:
        print(f"Watcher:     {'running' if is_watched(home) else 'not running'}")
    for account in accounts:
        _show_account(account)
    if found.advice:
        print(f"\n{found.advice}")
    if not (found.ham or found.spam) and user is None:
        # An `init` that was interrupted has recorded its accounts, and learned nothing yet.
        print(
            "Or go on with the accounts above: spamfilter sync"
            if accounts
            else "Or have your mail found, learned and sorted: spamfilter init"
        )


def _show_account(account: "AccountHealth") -> None:
    from spamfilter.accounts.watching.health import ago

    print(f"Account:     {printable(account.name)}")
    print(f"  Last good round: {ago(account.last_good_round)}")
    if account.last_error:
        when = ago(account.last_failed_round)
        state = "still failing" if account.is_failing else "working since"
        print(printable(f"  Last error:      {when}, {state}: {account.last_error}"))
