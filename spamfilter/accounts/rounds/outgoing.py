"""Read a message that the user sent: from which addresses, and to whom the user meant to write."""

import re
from collections import defaultdict
from email.utils import mktime_tz, parsedate_tz
from typing import NamedTuple

from spamfilter.engine.reading import read_or_give_up
from spamfilter.engine.senders.addresses import is_address, read_addresses
from spamfilter.engine.senders.junking import read_headers
from spamfilter.message.stamp import header_span

# Enough to reach the first line of text, past the headers of a first part.
OPENING_BYTES = 512

_OWN = ("from", "sender")
_RECIPIENTS = ("to", "cc", "bcc")
# A message that has one of these was not written to its recipients by the user.
_TELLTALES = ("x-autoreply", "x-autorespond", "x-apple-unsubscribe", "resent-from")
HEADERS = (
    *_OWN,
    *_RECIPIENTS,
    *_TELLTALES,
    *("date", "subject", "auto-submitted", "precedence"),
    *("content-type", "content-transfer-encoding"),
)

_AUTOMATIC_SUBJECT = re.compile(
    r"(?i)(auto(matic)?[ -]?(reply|response)|auto:|out of (the )?office( auto.?reply)?(:|$)"
    r"|automatische antwort|abwesenheitsnotiz|réponse automatique|respuesta automática)"
)
_LEAVE = (
    r"unsub(scribe)?|opt[ -]?out|sign-?off|remove me|take me off"
    r"|abmeld(en|ung)|abbestellen|d[ée]sabonne(r|ment)|d[ée]sinscri(re|ption)"
)
_LEAVE_ADDRESS = re.compile(
    r"unsub|opt-?out|(^|[+._@-])(leave|remove|signoff|request)[+._@=-]|^(listserv|majordomo)@"
)
# A request opens with the word, or is little else. A letter that mentions it further on is none.
_LEAVE_TEXT = re.compile(
    rf"(?i)\W*+((\w++\W++){{0,4}}({_LEAVE})\b"
    r"|(re:\s*+|please\W++)?(stop|remove|leave)[ .!]*+(\n|$))"
)


class Outgoing(NamedTuple):
    own: list[str]
    recipients: list[str]
    """Empty for an automatic reply or a request to unsubscribe."""
    sent_at: float


def read_outgoing(raw: bytes, now: float) -> Outgoing:
    """The message needs only its HEADERS and OPENING_BYTES of its body."""
    headers: defaultdict[str, str] = defaultdict(str)
    for name, value in zip(*read_headers(raw), strict=True):
        headers[name.decode()] += value.decode(errors="replace") + ","
    own = _addresses(headers, ("resent-from",) if "resent-from" in headers else _OWN)
    recipients = [
        each for each in _addresses(headers, _RECIPIENTS) if not _LEAVE_ADDRESS.search(each)
    ]
    is_written = recipients and not _is_automatic(headers) and not _has_stock_words(raw)
    return Outgoing(own, recipients if is_written else [], min(_time(headers["date"]), now))


def _addresses(headers: dict[str, str], names: tuple[str, ...]) -> list[str]:
    found = (each for name in names for each in read_addresses(headers.get(name, "")))
    return list(filter(is_address, found))


def _is_automatic(headers: dict[str, str]) -> bool:
    def first_word(name: str) -> str:
        return re.split(r"[\s;,(]", headers.get(name, "").strip().lower())[0]

    return (
        any(name in headers for name in _TELLTALES)
        or first_word("auto-submitted") not in ("", "no")  # RFC 3834
        or first_word("precedence") in ("bulk", "junk", "auto_reply")
        or first_word("content-type") == "multipart/report"  # Such as a read receipt.
    )


def _has_stock_words(raw: bytes) -> bool:
    fields = read_or_give_up(raw[: header_span(raw)[1] + OPENING_BYTES])
    return bool(
        _AUTOMATIC_SUBJECT.match(fields.subject)
        or _LEAVE_TEXT.match(fields.subject)
        or _LEAVE_TEXT.match(fields.body.partition("\n>")[0])
    )


def _time(date: str) -> float:
    """A message with no readable date counts as old."""
    try:
        return mktime_tz(parsed) if (parsed := parsedate_tz(date.rstrip(","))) else 0
    except (OverflowError, ValueError):
        return 0
