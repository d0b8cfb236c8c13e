"""The commands `allow` and `block`."""

from typing import TYPE_CHECKING, Annotated

import typer

from spamfilter.cli.common import Home, notify
from spamfilter.config import load_config
from spamfilter.errors import ConfigError
from spamfilter.system.home import find_home

if TYPE_CHECKING:
    from spamfilter.engine.senders.editing import Choice

Senders = Annotated[
    list[str] | None, typer.Argument(metavar="[SENDER]...", help="An address, or @domain.")
]
Remove = Annotated[bool, typer.Option("--remove", help="Take these senders off the list.")]
Show = Annotated[bool, typer.Option("--list", help="Print the list, as with no SENDER.")]
Owner = Annotated[
    str | None,
    typer.Option("--user", metavar="NAME", help="Use this user's own list, not the site's."),
]


def allow(
    senders: Senders = None,
    remove: Remove = False,
    show: Show = False,
    user: Owner = None,
    home: Home = None,
) -> None:
    """Keep a sender's mail out of Junk, or list who is allowed.

    The mail is ham if your server confirms the sender, and otherwise at worst unsure. Mail that
    your server reports as forged gains nothing. People you have written to are allowed already.

    \b
    Examples:
      spamfilter allow boss@example.org @bank.example
      spamfilter allow --remove boss@example.org
      spamfilter allow
    """
    _edit("allowed", senders or [], remove, show, user, find_home(home))


def block(
    senders: Senders = None,
    remove: Remove = False,
    show: Show = False,
    user: Owner = None,
    home: Home = None,
) -> None:
    """Call all of a sender's mail spam, or list who is blocked.

    A domain includes its subdomains. An address that you allow is exempt from its domain's block.

    \b
    Examples:
      spamfilter block offers@shop.example @pests.example
      spamfilter block --remove @pests.example
      spamfilter block
    """
    _edit("blocked", senders or [], remove, show, user, find_home(home))


def _edit(
    name: "Choice", senders: list[str], remove: bool, show: bool, user: str | None, home: str
) -> None:
    from spamfilter.engine.senders.editing import OPPOSITE, check_entries, put_on, take_off
    from spamfilter.engine.senders.lists import Lists

    if remove and not senders:
        raise typer.BadParameter("--remove needs a SENDER.")
    entries = list(dict.fromkeys(entry for sender in senders for entry in check_entries(sender)))
    if remove:
        listed = _entries(home, name, user)
        if absent := [entry for entry in entries if entry not in listed]:
            raise ConfigError(f"{absent[0]} is not on the list of {name} senders. Nothing changed.")
        take_off(home, name, entries, user)
        print(*(f"Removed {entry} from the {name} senders." for entry in entries), sep="\n")
    elif entries:
        opposed = _entries(home, OPPOSITE[name], user)
        put_on(home, name, entries, user)
        for entry in entries:
            was = f", who was {OPPOSITE[name]}" if entry in opposed else ""
            print(f"{name.title()} {entry}{was}.")
        if name == "blocked":
            _warn_of_correspondents(entries, opposed)
        elif not Lists(home).trusted_servers(load_config(home)):
            notify(
                "Allowed mail is never junked, but may be unsure until a server is trusted to "
                "confirm senders. `spamfilter init` looks for yours, or set trusted_servers."
            )
    if show or not entries:
        listed = _entries(home, name, user)
        for entry, is_automatic in listed.items():
            print(f"{entry}  # written to" if is_automatic else entry)
        if not listed:
            notify(f"No sender is {name}.")


def _entries(home: str, name: "Choice", user: str | None) -> dict[str, bool]:
    """Return a list in order, saying of each entry whether it came there automatically."""
    from spamfilter.engine.senders.files import ListFile

    chosen = ListFile(home, name, user).refresh()
    entries = dict.fromkeys(sorted(chosen), False)
    if name == "allowed" and user is None:
        written = ListFile(home, "correspondent").refresh() - chosen
        entries |= dict.fromkeys(sorted(written - ListFile(home, "blocked").refresh()), True)
    return entries


def _warn_of_correspondents(blocked: list[str], allowed: dict[str, bool]) -> None:
    from spamfilter.engine.senders.addresses import entries_covering

    domains = {entry for entry in blocked if entry.startswith("@")}
    written = (address for address, is_automatic in allowed.items() if is_automatic)
    if covered := [each for each in written if domains.intersection(entries_covering(each))]:
        notify(
            f"This blocks {len(covered):,} of the people you have written to, such as "
            f"{covered[0]}. To exempt one, use `spamfilter allow ADDRESS`."
        )
