"""Turn a message into fields of text: one string for each kind of evidence."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from itertools import compress
from typing import NamedTuple

from spamfilter.message.body import first_charset, read_body
from spamfilter.message.claims import keep_from, keep_reports
from spamfilter.message.decoding import decode_header
from spamfilter.message.facts import read_facts
from spamfilter.message.headers import STANDARD_HEADERS, plain_lines, split_headers, squeeze
from spamfilter.message.mime import walk
from spamfilter.message.route import read_route
from spamfilter.message.source import read_source
from spamfilter.message.stamp import header_span
from spamfilter.message.tags import untag_subject, untag_text

# Only this much of a body is looked at, and only this much text is taken from it.
MAX_READ_BYTES = 4 * 1024 * 1024
MAX_FIELD_CHARACTERS = 1000
_MAX_HEADER_BYTES = 4 * MAX_FIELD_CHARACTERS
_ORIGIN_CHARACTERS = 200
# More than real mail has, once the added headers are left out. The rest is then padding.
_MAX_OTHER_HEADERS = 64
_MAX_LAYOUT_BYTES = 800


class Fields(NamedTuple):
    route: str
    """The Received headers, without their dates and the hops of local delivery."""
    origin: str
    """The end of the route, which is nearest the sender."""
    sender: str
    addresses: str
    headers: str
    """The values of all other headers."""
    layout: str
    """The names of the headers."""
    subject: str
    """As the reader sees it."""
    untagged_subject: str
    links: str
    structure: str
    """Media types, charsets, attachments, HTML tags, and bins for size and link count."""
    body: str
    facts: str
    source: str
    """The mailing list, or else the sender's address."""
    from_headers: str
    """As written, for the lists of senders. So are the Authentication-Results in `reports`."""
    reports: str


class _Headers(NamedTuple):
    """A message's headers, sorted by what they are used for."""

    layout: bytes
    received: list[bytes]
    senders: list[bytes]
    addresses: list[bytes]
    subjects: list[bytes]
    others: list[bytes]


# Mailboxes, mail readers, other filters and the last step of delivery add these. They give the
# label away in training, and are absent or forged when a message is scored.
_ADDED_HEADER = re.compile(
    rb"""(?:x-)?(?:status|content-length|lines|return-path|delivered-to|delivery-date|keywords
        |(?:original|apparently|resolved|rcpt)-to|envelope-.*|uidl?|label|imap.*|sieve.*)
    # Mailboxes and mail readers.
    |x-(?:mozilla|evolution|kmail|account-key|identity-key|folder|tuid|offlineimap|getmail|fetchmail
        |claws|sylpheed|pop(?:3|file|\b)|vm-|gnus-mail|mutt|dovecot|cyrus|procmail).*
    # Providers. Microsoft's and Google's also come from senders, but nothing tells which.
    |x-(?:gm-|gmail|ms-(?:exchange|office365|(?:public)?traffic|user)|eop|forefront|sid-
        |message-(?:delivery|info)|incoming|yahoofiltered|ymailisg|icl-|clx-|me-(?:vs|cm|csa)
        |ui-(?:filter|inbound)|apple-(?:content|mail-remote|action|movetofolder)).*
    # Filters and scanners.
    |x-(?:bogo|crm114|razor|pyzor|dcc|amavis|(?:anti-?)?virus|scanned|greylist|sa-exim|barracuda
        |asg-|proofpoint|mimecast|ironport|sophos|tm-as|klms|kse-|eset|brightmail|canit|ctch|cnfs
        |hashcash|text-classification|quarantine|vr-|cmae|pmx|assp|purgate|rbl|dnsbl|sa-|scanner
        |acl-warn|gbudb|messagesniffer|declude|mdav|mailcleaner|tmase|bitdefender|clamav|feas-|fe-
        |authority-analysis|recommended-action|filter-(?:id|label)|policyd|halon|vade).*
    # A filter's copy of the subject that it tagged.
    |(?:x-|old-).*subject
    |(?!x-report-).*(?:spam|junk|bayes|mailscanner|phish|-scl\b|-score\b).*""",
    re.VERBOSE,
)
# Signatures, dates and serial numbers differ in every message. Thread-Topic repeats the subject.
_OPAQUE_HEADER = re.compile(
    rb".*(?:date|time|signature|encrypted|message-state|smtp-source|thread-index|x-face)"
    rb"|arc-.*|x-ymail-osg|autocrypt|thread-topic"
)
_USES = {
    b"received": "received",
    b"from": "senders",
    b"subject": "subjects",
    **dict.fromkeys([b"to", b"cc", b"reply-to", b"sender"], "addresses"),
}


@lru_cache(maxsize=4096)
def _use(name: bytes) -> str:
    if _ADDED_HEADER.fullmatch(name):
        return "ignored"
    return "name only" if _OPAQUE_HEADER.fullmatch(name) else _USES.get(name, "others")


def read_fields(raw: bytes) -> Fields:
    if len(raw) > MAX_READ_BYTES:
        raw = raw[: header_span(raw)[1] + MAX_READ_BYTES]
    names, values, body = split_headers(plain_lines(raw))
    parts = walk(names, values, body)
    charset = first_charset(parts)
    text, links, structure = read_body(parts, charset)
    headers = _sort_headers(names, values)
    if len(headers.others) > _MAX_OTHER_HEADERS or len(headers.layout) > _MAX_LAYOUT_BYTES:
        is_standard = [name in STANDARD_HEADERS for name in names]
        headers = _sort_headers(compress(names, is_standard), compress(values, is_standard))
    hops = read_route(headers.received)
    route = b"".join(hops)
    sender = _read_words(headers.senders, charset)
    subject = " ".join(_read_words(headers.subjects, charset).split())
    untagged = untag_subject(subject)
    # Shortest first, so that a few long ones cannot crowd out the rest.
    headers.others.sort(key=len)
    others = b" ".join(headers.others)[:_MAX_HEADER_BYTES]
    return Fields(
        route=route[:MAX_FIELD_CHARACTERS].decode("ascii", "ignore"),
        origin=route[-_ORIGIN_CHARACTERS:].decode("ascii", "ignore"),
        sender=sender,
        addresses=sender + _read_words(headers.addresses, charset),
        headers=decode_header(others, charset)[:MAX_FIELD_CHARACTERS],
        layout=headers.layout[:MAX_FIELD_CHARACTERS].decode(),
        subject=subject,
        untagged_subject=untagged,
        links=links[:MAX_FIELD_CHARACTERS],
        structure=structure[:MAX_FIELD_CHARACTERS],
        body=untag_text(text),
        facts=read_facts(names, values, hops, untagged, links, text),
        source=read_source(names, values),
        from_headers=keep_from(headers.senders),
        reports=keep_reports(names, values),
    )


def _sort_headers(names: Iterable[bytes], values: Iterable[bytes]) -> _Headers:
    layout = []
    groups: defaultdict[str, list[bytes]] = defaultdict(list)
    for name, value in zip(names, values, strict=True):
        use = _use(name)
        groups[use].append(value)
        # Whether there is a Received header at all depends on where the filter runs.
        if use != "ignored" and use != "received":
            layout.append(name)
    return _Headers(b" ".join(layout), *map(groups.__getitem__, _Headers._fields[1:]))


def _read_words(values: list[bytes], charset: str) -> str:
    return decode_header(squeeze(b" ".join(values), _MAX_HEADER_BYTES), charset) if values else ""
