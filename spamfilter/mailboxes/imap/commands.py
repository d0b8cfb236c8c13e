"""Commands whose real answers imapclient cannot read. Only this file reaches into its imaplib."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientError, ProtocolError
from imapclient.response_parser import parse_fetch_response

from spamfilter.errors import MailboxError
from spamfilter.mailboxes.errors import ServerUnavailableError

# RFC 5530's codes, and the words of servers that send none.
_THROTTLED = re.compile(r"\[LIMIT\]|bandwidth|throttl", re.IGNORECASE)
_PASSING = re.compile(
    r"\[(UNAVAILABLE|INUSE|SERVERBUG)\]|temporar"
    r"|too many (simultaneous |concurrent )?connections|maximum number of connections",
    re.IGNORECASE,
)


def is_throttled(answer: str) -> bool:
    """Does a server's refusal say that the account has asked for too much?"""
    return bool(_THROTTLED.search(answer))


def is_passing(answer: str) -> bool:
    """Does a server's refusal say that the trouble will pass?"""
    return bool(_PASSING.search(answer)) or is_throttled(answer)


def refusal(what: str, error: IMAPClientError) -> MailboxError:
    return (ServerUnavailableError if is_passing(str(error)) else MailboxError)(f"{what}: {error}")


def flag_names(flags: Iterable[bytes | int]) -> set[str]:
    return {flag_name(flag).lower() for flag in flags}


def flag_name(flag: bytes | int) -> str:
    # imapclient takes a keyword such as 2024 for a number.
    return flag.decode("latin-1") if isinstance(flag, bytes) else str(flag)


def search(client: IMAPClient, criteria: str) -> list[int]:
    """Return the UIDs that match, however many lines or pages the answer takes."""
    imap = client._imap
    # ESEARCH (RFC 4731) answers with ranges, so a whole folder can take a few bytes.
    in_ranges = ["RETURN (ALL)"] if client.has_capability("ESEARCH") else []
    uids: set[int] = set()
    highest = 2**32
    while highest:
        page = [f"UID 1:{highest}"] if highest < 2**32 else []
        status, lines = imap.uid("SEARCH", *in_ranges, *page, criteria)
        _check(status, lines)
        sets = [line.partition(b"(")[0] for line in filter(None, lines)]
        for line in imap.untagged_responses.pop("ESEARCH", ()):
            sets += re.findall(rb"(?i) ALL ([\d:,]+)", line)
        uids.update(_numbers_in(b" ".join(sets)))
        # A server that searches only so many at once says where it stopped (RFC 9738).
        limit = (imap.untagged_responses.pop("MESSAGELIMIT", [b""])[-1] or b"").split()
        highest = max(min(int(limit[1]), highest) - 1, 0) if len(limit) == 2 else 0
    return sorted(uids)


def copies_made(client: IMAPClient) -> Iterator[tuple[int, int, int]]:
    """Yield each copied message's UID, with its UIDVALIDITY and UID where it went (RFC 4315)."""
    for code in client._imap.untagged_responses.pop("COPYUID", ()):
        with suppress(ValueError):
            validity, old, new = code.split()
            pairs = list(zip(_numbers_in(old), _numbers_in(new), strict=True))
            yield from ((uid, int(validity), new_uid) for uid, new_uid in pairs)


def _numbers_in(text: bytes) -> Iterator[int]:
    """Read numbers and ranges, such as `3,7:9`."""
    for first, last in re.findall(rb"(\d+)(?::(\d+))?", text):
        ends = int(first), int(last or first)
        yield from range(min(ends), max(ends) + 1)


def fetch(client: IMAPClient, uids: Sequence[int], item: str, into: dict[int, Any]) -> None:
    """Fetch one item of each message. What came whole is kept, even if the command then fails."""
    imap = client._imap
    imap.untagged_responses.pop("FETCH", None)
    try:
        _check(*imap._simple_command("UID", "FETCH", ",".join(map(str, uids)), f"({item})"))
    finally:
        for answer in _whole_answers(imap.untagged_responses.pop("FETCH", ())):
            if (value := _value_of(item, answer)) not in (None, b"") and b"UID" in answer:
                into[answer[b"UID"]] = value


def _value_of(item: str, answer: dict[bytes, Any]) -> Any:
    if not item.startswith("BODY"):
        return answer.get(item.encode())
    # Servers repeat a section's name in spellings of their own. HEADER sorts before TEXT.
    return b"".join(answer[name] or b"" for name in sorted(answer) if name.startswith(b"BODY["))


def _whole_answers(pieces: Iterable[Any]) -> Iterator[dict[bytes, Any]]:
    """imaplib gives a tuple for each literal, and then the bytes that end the answer."""
    answer = []
    for piece in pieces:
        answer.append(piece)
        if isinstance(piece, bytes):
            with suppress(ProtocolError, ValueError):
                yield from parse_fetch_response(answer, uid_is_key=False).values()
            answer = []


def _check(status: str, lines: Sequence[bytes]) -> None:
    if status != "OK":
        raise IMAPClientError(lines[-1].decode(errors="replace"))


def count_received(client: IMAPClient, count: Callable[[int], None]) -> None:
    """Have `count` told the size of all that is read from the server."""
    imap = client._imap
    imap.read, imap.readline = _counted(imap.read, count), _counted(imap.readline, count)


def read_no_further_than_asked(client: IMAPClient, count: Callable[[int], None]) -> None:
    """Leave unread lines in the socket, where waiting on it can see them."""
    client._imap.readline = _counted(client.socket().makefile("rb", buffering=0).readline, count)


def discard_news(client: IMAPClient) -> None:
    """imaplib keeps all that a server has ever announced."""
    client._imap.untagged_responses.clear()


def _counted(read: Callable[..., bytes], count: Callable[[int], None]) -> Callable[..., bytes]:
    def counted(*size: int) -> bytes:
        block = read(*size)
        count(len(block))
        return block

    return counted
