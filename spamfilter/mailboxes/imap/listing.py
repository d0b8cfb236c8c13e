"""Learn which folders an account has, and what one holds, without fetching any mail."""

import re
from typing import NamedTuple

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError

from spamfilter.mailboxes.imap import commands
from spamfilter.mailboxes.imap.address import INBOX, Account
from spamfilter.mailboxes.marks import KEYWORDS, Mark

# For servers that do not say what their namespaces are.
_USUAL_SHARED = re.compile(r"(?i)(#?(other ?users|shared( folders)?|public( folders)?)|#?users?)$")


class ImapFolder(NamedTuple):
    """A folder as the server lists it."""

    url: str
    levels: list[str]
    """Its name, split at the server's delimiter."""
    special_uses: set[str]
    """In lower case, such as `\\junk` (RFC 6154)."""
    is_own: bool
    """It is neither another user's nor shared (RFC 2342)."""


def list_folders(client: IMAPClient, account: Account) -> list[ImapFolder]:
    """List every folder that can hold mail."""
    owned = _namespaces(client)
    folders = []
    for flags, delimiter, name in client.list_folders():
        uses = commands.flag_names(flags)
        if uses & {r"\noselect", r"\nonexistent"}:
            continue
        parting = delimiter.decode("latin-1") if delimiter else ""
        levels = name.split(parting) if parting else [name]
        if owned:
            prefixes = [prefix for prefix in owned if (name + parting).startswith(prefix)]
            is_own = name.upper() == INBOX or not prefixes or owned[max(prefixes, key=len)]
        else:
            is_own = not (levels[1:] and _USUAL_SHARED.match(levels[0]))
        folders.append(ImapFolder(account.url(name), levels, uses, is_own))
    return folders


def own_prefix(client: IMAPClient) -> str:
    """Return what a new folder's name must start with. Some servers keep all below the inbox."""
    return next((prefix for prefix, is_own in _namespaces(client).items() if is_own), "")


def _namespaces(client: IMAPClient) -> dict[str, bool]:
    """Say for each prefix of folder names whether it is the user's own."""
    if not client.has_capability("NAMESPACE"):
        return {}
    personal, others, shared = (spaces or () for spaces in client.namespace())
    return {prefix: False for prefix, _ in (*others, *shared)} | {
        prefix: True for prefix, _ in personal
    }


def search_marks(client: IMAPClient) -> dict[Mark, list[int]]:
    """Find the mail with each mark. For SEEN, find the mail without it, which is far less."""
    flags = {Mark.SEEN: "UNSEEN", Mark.ANSWERED: "ANSWERED", Mark.FLAGGED: "FLAGGED"}
    found = {mark: commands.search(client, criteria) for mark, criteria in flags.items()}
    for mark, names in KEYWORDS.items():
        any_spelling = "OR " * (len(names) - 1) + " ".join(f"KEYWORD {name}" for name in names)
        try:
            found[mark] = commands.search(client, any_spelling)
        except IMAPClientError as error:
            # A server that has no keywords may refuse to search for them.
            if isinstance(error, IMAPClientAbortError) or commands.is_passing(str(error)):
                raise
    return found
