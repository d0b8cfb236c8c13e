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
MAX_BODY_CHARACTERS = 16_000
MAX_FIELD_CHARACTERS = 2_000
MAX_VALUE_BYTES = 300

_LINK = re.compile(r"://([^\s\"'<>]{1,80})")


class Fields(NamedTuple):
    """Stored tokens carry their field's position, so new fields go at the end."""

    route: str
    addresses: str
    headers: str
    layout: str
    subject: str
    body: str
    links: str
    structure: str


_ROUTE, _ADDRESSES, _HEADERS, _SUBJECT, _NAME_ONLY, _IGNORED = range(6)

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
_ADDRESS_HEADERS = (b"from", b"to", b"cc", b"reply-to", b"sender")


@lru_cache(maxsize=4096)
def _role(name: bytes) -> int:
    name = name.lower()
    if _ADDED_HEADER.fullmatch(name):
        return _IGNORED
    if _OPAQUE_HEADER.fullmatch(name):
        return _NAME_ONLY
    if name in _ADDRESS_HEADERS:
        return _ADDRESSES
    return {b"received": _ROUTE, b"subject": _SUBJECT}.get(name, _HEADERS)


def read_fields(raw: bytes) -> Fields:
    names, values, body = split_headers(plain_lines(raw[:MAX_MESSAGE_BYTES]))
    parts = walk(names, values, body)
    text, links, structure, charset = _read_parts(parts)
    groups: tuple[list[bytes], ...] = ([], [], [], [], [])
    layout = []
    for name, value in zip(names, values, strict=True):
        role = _role(name[:100])
        if role != _IGNORED:
            layout.append(name)
            groups[role].append(value.rpartition(b";")[0] or value if role == _ROUTE else value)
    route, addresses, headers, subject = [
        decode_header(b" ".join(group)[:8000], charset)[:MAX_FIELD_CHARACTERS] if group else ""
        for group in groups[:_NAME_ONLY]
    ]
    return Fields(
        route,
        addresses,
        headers,
        b" ".join(layout)[:MAX_FIELD_CHARACTERS].replace(b"-", b"_").decode(),
        " ".join(subject.split()),
        text,
        links,
        structure,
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
                texts.insert(0, text.strip())
            else:
                texts.append(text.strip())
    body = "\n".join(texts)
    structure.append(f"size_{len(body).bit_length()} links_{len(links).bit_length()}")
    return (
        body[:MAX_BODY_CHARACTERS],
        " ".join(dict.fromkeys(links))[:MAX_FIELD_CHARACTERS],
        " ".join(structure)[:MAX_FIELD_CHARACTERS],
        charset,
    )


@lru_cache(maxsize=512)
def _describe(*labels: str) -> str:
    return " ".join(re.sub(r"\W+", "_", label[:60]) for label in labels)
