"""Put a sender on a list, or take one off."""

from typing import Literal

from spamfilter.engine.senders.addresses import read_entries, read_senders
from spamfilter.engine.senders.correspondents import changing_correspondents
from spamfilter.engine.senders.files import ListFile, editing
from spamfilter.errors import ConfigError
from spamfilter.message.fields import Fields

Choice = Literal["allowed", "blocked"]
OPPOSITE: dict[Choice, Choice] = {"allowed": "blocked", "blocked": "allowed"}


def check_entries(sender: str) -> list[str]:
    if entries := read_entries(sender):
        return entries
    raise ConfigError(
        f"{sender!r} is no sender. Give an address, such as ann@example.org, or a domain, "
        "such as @example.org."
    )


def sender_of(fields: Fields) -> str | None:
    """Return a message's From address, unless it has none, a broken one or several."""
    return read_senders(fields.from_headers)[1]


def put_on(home: str, name: Choice, entries: list[str], user: str | None = None) -> None:
    """Add entries to one list, and take them off the other."""
    with editing(home):
        ListFile(home, name, user).change(add=entries)
        ListFile(home, OPPOSITE[name], user).change(remove=entries)


def take_off(home: str, name: Choice, entries: list[str], user: str | None = None) -> None:
    """Remove entries. An address that was written to is not allowed for that either."""
    with editing(home):
        ListFile(home, name, user).change(remove=entries)
    if name == "allowed" and user is None:
        with changing_correspondents(home) as correspondents:
            for entry in entries:
                correspondents.remove(entry)


def listing_of(home: str, entry: str) -> Choice | None:
    return next((name for name in OPPOSITE if entry in ListFile(home, name).refresh()), None)


def set_listing(home: str, entry: str, name: Choice | None) -> None:
    """Put an entry on one list or on neither, as `listing_of` found it. Correspondents stay."""
    with editing(home):
        for each in OPPOSITE:
            if each == name:
                ListFile(home, each).change(add=[entry])
            else:
                ListFile(home, each).change(remove=[entry])
