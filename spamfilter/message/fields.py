"""Turn a message into fields of text: one string for each kind of evidence."""

import re
from functools import lru_cache
from itertools import compress
from typing import NamedTuple

from spamfilter.message.body import first_charset, read_body
from spamfilter.message.decoding import decode_header
from spamfilter.message.headers import plain_lines, split_headers
from spamfilter.message.mime import walk

# Only this much of a message is looked at, and only this much text is taken from it.
MAX_READ_BYTES = 4 * 1024 * 1024
MAX_FIELD_CHARACTERS = 1000
_ORIGIN_CHARACTERS = 200


class Fields(NamedTuple):
    route: str
    """The Received headers, without their dates."""
    origin: str
    """The end of the route, which is nearest the sender."""
    sender: str
    addresses: str
    headers: str
    """The values of all other headers."""
    layout: str
    """The names of the headers."""
    subject: str
    links: str
    structure: str
    """Media types, charsets, attachments, HTML tags, and bins for size and link count."""
    body: str


# What a header is used for. Only the first is false, which leaves its name out of the layout.
_IGNORED, _ROUTE, _SENDER, _ADDRESSES, _HEADERS, _SUBJECT, _NAME_ONLY = range(7)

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
        |hashcash|text-classification|quarantine|vr-|cmae).*
    |(?!x-report-).*(?:spam|junk|bayes|mailscanner|phish|-scl\b|-score\b).*""",
    re.VERBOSE,
)
# Signatures, dates and serial numbers: long, and different in every message.
_OPAQUE_HEADER = re.compile(
    rb".*(?:date|time|signature|encrypted|message-state|smtp-source|thread-index|x-face)"
    rb"|arc-.*|x-ymail-osg|autocrypt"
)
_ADDRESS_HEADERS = (b"to", b"cc", b"reply-to", b"sender")


@lru_cache(maxsize=4096)
def _role(name: bytes) -> int:
    if _ADDED_HEADER.fullmatch(name):
        return _IGNORED
    if _OPAQUE_HEADER.fullmatch(name):
        return _NAME_ONLY
    if name in _ADDRESS_HEADERS:
        return _ADDRESSES
    return {b"received": _ROUTE, b"from": _SENDER, b"subject": _SUBJECT}.get(name, _HEADERS)


def read_fields(raw: bytes) -> Fields:
    names, values, body = split_headers(plain_lines(raw[:MAX_READ_BYTES]))
    parts = walk(names, values, body)
    charset = first_charset(parts)
    text, links, structure = read_body(parts, charset)
    groups: tuple[list[bytes], ...] = ([], [], [], [], [], [], [])
    roles = list(map(_role, names))
    for place, role in enumerate(roles):
        groups[role].append(values[place])
    # Shortest first, so that a few long ones cannot crowd out the rest.
    groups[_HEADERS].sort(key=len)
    route = b"".join([value.rpartition(b";")[0] or value for value in groups[_ROUTE]])
    sender, addresses, headers, subject = [
        decode_header(b" ".join(group)[: 4 * MAX_FIELD_CHARACTERS], charset) if group else ""
        for group in groups[_SENDER:_NAME_ONLY]
    ]
    return Fields(
        route[:MAX_FIELD_CHARACTERS].decode("ascii", "ignore"),
        route[-_ORIGIN_CHARACTERS:].decode("ascii", "ignore"),
        sender,
        sender + addresses,
        headers[:MAX_FIELD_CHARACTERS],
        b" ".join(compress(names, roles))[:MAX_FIELD_CHARACTERS].decode(),
        " ".join(subject.split()),
        links[:MAX_FIELD_CHARACTERS],
        structure[:MAX_FIELD_CHARACTERS],
        text,
    )
