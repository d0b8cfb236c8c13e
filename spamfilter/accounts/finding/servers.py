"""Find, in the user's own mail, the servers that check senders for them.

A name is trusted only if it stands on top of nearly all the mail from outside, spam included.
Where a server writes no report, the topmost is the sender's, and may bear any name. So one account
without such a name leaves all untrusted: the filter cannot tell which account a message came to.
"""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress, islice
from typing import NamedTuple

from spamfilter.accounts.register import Account, Place
from spamfilter.config import Config
from spamfilter.engine.senders.addresses import is_address, read_addresses
from spamfilter.engine.senders.correspondents import changing_correspondents, load_correspondents
from spamfilter.engine.senders.files import SERVERS_NAME, TextFile, editing
from spamfilter.engine.senders.junking import read_headers
from spamfilter.engine.senders.proof import UNNAMED, server_names
from spamfilter.errors import ConfigError, MailboxError
from spamfilter.mailboxes import open_mailbox
from spamfilter.message.claims import keep_reports
from spamfilter.message.domains import registered_domain
from spamfilter.message.route import read_route

SAMPLE_MESSAGES = 100
LEAST_MESSAGES = 5
LEAST_SHARE = 0.9
# With more names than this in one domain, a provider has others that the sample lacks.
_MAX_NAMES = 2
_NAME = re.compile(r"[\w.-]+")
_RECIPIENT_HEADERS = (b"delivered-to", b"x-original-to")
_HEADERS = ("authentication-results", "received", *map(bytes.decode, _RECIPIENT_HEADERS))
_PREFACE = "# `init` found these in your mail. The setting trusted_servers takes their place."


class _Arrival(NamedTuple):
    servers: list[str]
    """The names on its reports, topmost first."""
    is_from_outside: bool
    delivered_to: list[str]


def introduce_senders(home: str, config: Config, accounts: Sequence[Account]) -> str:
    """For `init`: record the user's servers and addresses, and say who is now allowed."""
    receiving = [account for account in accounts if account.inbox] or accounts
    try:
        samples = [_sample(account, home, config) for account in receiving]
    except (MailboxError, ConfigError, OSError):
        return ""  # The round has reported it.
    found = [_servers_of(*each) for each in samples if any(a.is_from_outside for a in chain(*each))]
    servers = sorted({name for names in found for name in names}) if all(found) else []
    file = TextFile(os.path.join(home, SERVERS_NAME))
    if set(servers) != file.refresh():
        with editing(home):
            file.write([_PREFACE, *servers])
    if any(account.sent for account in accounts):
        with changing_correspondents(home) as correspondents:
            correspondents.note_own(a for ham, _ in samples for e in ham for a in e.delivered_to)
    trusted = servers if config.trusted_servers is None else config.trusted_servers
    return _describe(len(load_correspondents(home).addresses), trusted)


def _describe(correspondents: int, trusted: Sequence[str]) -> str:
    said = []
    if correspondents:
        said.append(f"Allowed the addresses that you have written to: {correspondents:,}.")
    if trusted:
        names = ", ".join("your server" if name == UNNAMED else name for name in trusted)
        said.append(f"Mail from an allowed sender is ham when {names} confirms the sender.")
    elif correspondents:
        said.append(
            "Their mail is never junked, but may be unsure: no server is known to confirm senders."
        )
    return " ".join(said)


def _sample(account: Account, home: str, config: Config) -> tuple[list[_Arrival], list[_Arrival]]:
    """Return the newest ham and spam."""

    def read(wanted: Place) -> Iterator[_Arrival]:
        for name in (name for name, place in account.places() if place == wanted):
            with open_mailbox(name, home, config) as mailbox:
                keys = [key for key, _ in mailbox.listing()[-SAMPLE_MESSAGES:]]
                yield from (_arrival(mail.raw) for mail in mailbox.read_openings(keys, _HEADERS))

    ham = list(read("inbox"))
    if len(ham) < 2 * LEAST_MESSAGES:
        ham += islice(read("archive"), SAMPLE_MESSAGES)
    return ham, list(read("junk"))


def _arrival(raw: bytes) -> _Arrival:
    names, values = read_headers(raw)
    servers = server_names(keep_reports(names, values))
    route = read_route(list(compress(values, map(b"received".__eq__, names))))
    last = next(compress(values, (name in _RECIPIENT_HEADERS for name in names)), b"")
    own = list(filter(is_address, read_addresses(last.decode(errors="replace"))))
    return _Arrival(servers, bool(servers or route), own)


def _servers_of(ham: list[_Arrival], spam: list[_Arrival]) -> list[str]:
    # Good mail chooses, since anyone can fill a Junk folder.
    owners = Counter(map(_owner, ham))
    owner = max(filter(None, owners), key=owners.__getitem__, default="")
    if not owner or owners[owner] < max(LEAST_MESSAGES, len(ham) / 2):
        return []
    for arrivals in (ham, spam):
        outside = [_owner(each) for each in arrivals if each.is_from_outside]
        if outside.count(owner) < LEAST_SHARE * len(outside):
            return []
    return _patterns((name for each in ham for name in each.servers), owner)


def _owner(arrival: _Arrival) -> str:
    return registered_domain(arrival.servers[0]) if arrival.servers else ""


def _patterns(names: Iterable[str], owner: str) -> list[str]:
    own = {
        name for name in set(names) if registered_domain(name) == owner and _NAME.fullmatch(name)
    }
    return [*own & {owner}, f"*.{owner}"] if len(own) > _MAX_NAMES else list(own)
