"""Turn a message into fields of text: one string for each kind of evidence."""

import re
from functools import lru_cache
from typing import NamedTuple

from spamfilter.message.decoding import decode_header
from spamfilter.message.headers import plain_lines, split_headers
from spamfilter.message.markup import read_html
from spamfilter.message.mime import Part, walk

# Only this much of a message is looked at, and only this much text is taken from it.
MAX_MESSAGE_BYTES = 4 * 1024 * 1024
MAX_TEXT_PARTS = 8
MAX_BODY_CHARACTERS = 6000
MAX_FIELD_CHARACTERS = 1000
_MAX_HTML_WORDS = 1500
_ORIGIN_CHARACTERS = 200

_LINK = re.compile(r"://([^\s\"'<>]{1,80})")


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


_ROUTE, _SENDER, _ADDRESSES, _HEADERS, _SUBJECT, _NAME_ONLY, _IGNORED = range(7)

# Mailboxes, mail readers, other filters and the last step of delivery add these. They give the
# label away in training, and are absent or forged when a message is scored.
_ADDED_HEADER = re.compile(
    rb"""(?:x-)?(?:status|content-length|lines|return-path|delivered-to|delivery-date|keywords
        |(?:original|apparently)-to|envelope-.*|uidl?|label|imap.*|sieve.*)
    |x-(?:mozilla|gm-(?:thrid|msgid|labels)|gmail|evolution|kmail|apple-(?:content|mail-remote)
        |account-key|folder|tuid|offlineimap|getmail|fetchmail|claws|sylpheed|pop|vm-|gnus-mail
        |bogo|crm114|dspam|rspam|razor|pyzor|dcc|amavis|virus|mailscanner|barracuda|proofpoint
        |forefront|ms-exchange-organization|hashcash|text-classification|quarantine|vr-|cmae).*
    |.*(?:spam|junk|bayes|mailscanner|phish|-scl|-score).*""",
    re.VERBOSE,
)
# Signatures, dates and serial numbers: long, and different in every message.
_OPAQUE_HEADER = re.compile(
    rb".*(?:date|time|signature|arc-seal|encrypted|message-state|smtp-source|thread-index|x-face)"
    rb"|x-gm-.*|x-ymail-osg|autocrypt"
)
_ADDRESS_HEADERS = (b"to", b"cc", b"reply-to", b"sender")


@lru_cache(maxsize=4096)
def _role(name: bytes) -> int:
    name = name.lower()
    if _ADDED_HEADER.fullmatch(name):
        return _IGNORED
    if _OPAQUE_HEADER.fullmatch(name):
        return _NAME_ONLY
    if name in _ADDRESS_HEADERS:
        return _ADDRESSES
    return {b"received": _ROUTE, b"from": _SENDER, b"subject": _SUBJECT}.get(name, _HEADERS)


def read_fields(raw: bytes) -> Fields:
    names, values, body = split_headers(plain_lines(raw[:MAX_MESSAGE_BYTES]))
    parts = walk(names, values, body)
    text, links, structure, charset = _read_parts(parts)
    groups: tuple[list[bytes], ...] = ([], [], [], [], [], [], [])
    layout = []
    for name, role, value in zip(names, map(_role, names), values, strict=True):
        groups[role].append(value)
        if role != _IGNORED:
            layout.append(name)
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
        b" ".join(layout)[:MAX_FIELD_CHARACTERS].decode(),
        " ".join(subject.split()),
        links,
        structure,
        text,
    )


def _read_parts(parts: list[Part]) -> tuple[str, str, str, str]:
    """Return the body's text, its links, words for its structure, and its first charset."""
    texts: list[str] = []
    links: list[str] = []
    structure: list[str] = []
    charset = ""
    for part in parts:
        content = part.content
        charset = charset or content.charset
        structure.append(_describe(content.media_type, content.charset, content.encoding))
        if content.filename:
            extension = decode_header(content.filename, charset).rpartition(".")[2]
            structure.append(f"file_{extension[:8]}")
        if not part.body or len(texts) == MAX_TEXT_PARTS:
            continue
        if content.media_type.startswith(("text/", "multipart/", "message/")):
            text = part.text()
            links += _LINK.findall(text)
            if content.media_type == "text/html":
                text, tags = read_html(text)
                structure += tags
                # A reader is shown the HTML, so a plain twin must not crowd it out.
                texts.insert(0, " ".join(text.split(None, _MAX_HTML_WORDS)[:_MAX_HTML_WORDS]))
            else:
                texts.append(text.strip())
    body = "\n".join(texts)
    structure.insert(0, f"size_{len(body).bit_length()} links_{len(links).bit_length()}")
    return (
        body[:MAX_BODY_CHARACTERS],
        " ".join(dict.fromkeys(links))[:MAX_FIELD_CHARACTERS],
        " ".join(structure)[:MAX_FIELD_CHARACTERS],
        charset,
    )


@lru_cache(maxsize=512)
def _describe(*labels: str) -> str:
    return " ".join(re.sub(r"\W+", "_", label[:60]) for label in labels)
