"""Take the text out of what wraps it: flowed lines, calendars, uuencoding and S/MIME signatures."""

import binascii
import re
from contextlib import suppress
from itertools import islice

from spamfilter.system.patterns import seldom
from spamfilter.system.scanning import find

# A line that goes on ends in a space. The next repeats its quote marks, and may be space-stuffed.
_SOFT_BREAK = seldom(r" \n(?<!^-- \n)>*+ ?", re.MULTILINE)

_MAX_CALENDAR_CHARACTERS = 100_000
_MAX_PROPERTIES = 100
_FOLD = seldom(r"\n[ \t]")
_SHOWN_PROPERTY = seldom(
    r"^(?:SUMMARY|DESCRIPTION|LOCATION|COMMENT|URL|X-ALT-DESC)[;:].*+", re.MULTILINE | re.IGNORECASE
)

# Only lines of the encoding's own shape are cut, so that no prose can be passed off as a file.
_UUENCODED = seldom(
    r"""\nbegin(?:
        \ [0-7]{3,4}\ (.++)\n(?:M[ -`]{60,61}+\n)*(?:(?:[ -M`][ -`]{0,61}+)?\n){0,2}end\b
      | \ [0-7]{3,4}\ (.++)(?:\nM[ -`]{60,61}+(?![^\n]))+  # a file that was cut short
      | -base64\ [0-7]{3,4}\ (.++)(?:\n[A-Za-z0-9+/]{60,76}+)*(?:\n[A-Za-z0-9+/=]++)?\n====
    )""",
    re.VERBOSE,
)
_UUENCODED_LINE = seldom(rb"^[!-M][ -`]++$", re.MULTILINE)


def unflowed(text: str) -> str:
    """Join the lines of "format=flowed; delsp=yes" (RFC 3676)."""
    return _SOFT_BREAK.sub("", text.replace("\r", ""))


def calendar_texts(calendar: str) -> list[tuple[str, bool]]:
    """Return each text that an invitation shows, and whether it is HTML."""
    from icalendar.parser import Contentline

    texts = []
    room = _MAX_CALENDAR_CHARACTERS
    # Line by line, so that one broken line does not cost the whole calendar.
    lines = _SHOWN_PROPERTY.finditer(_FOLD.sub("", calendar.replace("\r", "")))
    for line in islice(lines, _MAX_PROPERTIES):
        with suppress(ValueError):
            name, _, value = Contentline(line[0][:room]).parts()  # type: ignore[no-untyped-call]
            texts.append((value, name.upper() == "X-ALT-DESC"))
        room = max(room - len(line[0]), 0)
    return texts


def without_uuencoded(text: str) -> tuple[str, list[str]]:
    """Return the text around the files that are uuencoded in it, and their names."""
    if find(text, "\nbegin") < 0 and not text.startswith("begin"):
        return text, []
    pieces = _UUENCODED.split("\n" + text.replace("\r", ""))
    around = pieces[::4]
    del pieces[::4]
    return "".join(around), list(filter(None, pieces))


def undo_uuencoding(body: bytes) -> bytes:
    """Decode a part whose transfer encoding is uuencode. One that is not is left as it is."""
    data = bytearray()
    for line in _UUENCODED_LINE.finditer(body):
        with suppress(binascii.Error):
            data += binascii.a2b_uu(line[0])
    return bytes(data) or body


def signed_content(data: bytes) -> bytes:
    """Return what opaque S/MIME has signed, unchecked. Encrypted or broken data gives nothing."""
    from asn1crypto.cms import ContentInfo

    try:
        return bytes(ContentInfo.load(data)["content"]["encap_content_info"]["content"])
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError):
        return b""
