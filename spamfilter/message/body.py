"""What a message's parts show to its reader."""

import re
from functools import lru_cache

from spamfilter.message.decoding import decode_header
from spamfilter.message.markup import read_html
from spamfilter.message.mime import Content, Part

MAX_TEXT_PARTS = 8
MAX_BODY_CHARACTERS = 5000
_MAX_HTML_WORDS = 1000
# Newsletters put hundreds of these after their preview line, where they would use up the limits.
_PADDING = "\xad\u034f\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"
# A multipart or an attached message has a body of its own only when it is broken.
_TEXT = ("text/", "multipart/", "message/")

# A host and the start of a path. The rest is mostly a serial number.
_LINK = re.compile(r"://([^\s\"'<>?#]{1,60})", re.ASCII)


def first_charset(parts: list[Part]) -> str:
    for content, _ in parts:
        if content.charset:
            return content.charset
    return ""


def read_body(parts: list[Part], charset: str) -> tuple[str, str, str]:
    """Return the body's text, its links, and words for its structure."""
    structure: list[str] = []
    html: list[Part] = []
    plain: list[Part] = []
    for part in parts:
        structure.append(_describe(part.content, charset))
        if part.body and part.content.media_type.startswith(_TEXT):
            (html if part.content.media_type == "text/html" else plain).append(part)
    body = ""
    links: list[str] = []
    # A reader is shown the HTML, so a plain twin must not crowd it out.
    for part in (html + plain)[:MAX_TEXT_PARTS]:
        if len(body) >= MAX_BODY_CHARACTERS:
            break
        text = part.text()
        links += _LINK.findall(text)
        if part.content.media_type == "text/html":
            text, tags = read_html(text)
            text = " ".join(_unpadded(text).split(None, _MAX_HTML_WORDS)[:_MAX_HTML_WORDS])
            structure += tags
        body += f"\n{text.strip()}" if body else text.strip()
    structure.insert(0, f"size_{len(body).bit_length()} links_{len(links).bit_length()}")
    return (
        body[:MAX_BODY_CHARACTERS],
        " ".join(dict.fromkeys(links)),
        " ".join(structure),
    )


def _unpadded(text: str) -> str:
    for character in _PADDING:
        if character in text:
            text = text.replace(character, "")
    return text


def _describe(content: Content, charset: str) -> str:
    words = _as_words(content.media_type, content.charset, content.encoding)
    if content.filename:
        extension = decode_header(content.filename, charset).rpartition(".")[2]
        return f"{words} file_{extension[:8]}"
    return words


@lru_cache(maxsize=512)
def _as_words(*labels: str) -> str:
    return " ".join(re.sub(r"\W+", "_", label[:60]) for label in labels)
