"""The `status` command."""

from contextlib import closing
from json import dumps

from spamfilter.cli.common import Home, Json, User
from spamfilter.system.display import printable


def status(json: Json = False, user: User = None, home: Home = None) -> None:
    """Show what the model holds, and what to do next.

    \b
    Example:
      spamfilter status --json
    """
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
    if json:
        print(dumps(found._asdict()))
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
    if found.advice:
        print(f"\n{found.advice}")
