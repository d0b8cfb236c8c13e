"""Undo transfer encodings, charsets and encoded words. Damaged input gives what can be read."""

import binascii
import re
from functools import lru_cache
from itertools import islice

import chardetng_py
import webencodings

# Detection costs 60 ns a byte, and a few lines settle it.
_DETECTION_LINES = 6
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")
# ISO-2022-JP is all ASCII but for this byte.
_ESCAPE = 0x1B
# Mailers use these supersets under the plain names.
_SUPERSETS = {"gbk": "gb18030", "iso2022_jp": "iso2022_jp_ext"}

_BASE64_DIGITS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_NOT_BASE64 = bytes(set(range(256)) - set(_BASE64_DIGITS))
# A list server's footer opens with a rule or with words.
_FOOTER = re.compile(rb"\n(?:[-_]{2}|[^ \n]++ ++\S)")
# Some mailers encode and pad each line or paragraph by itself.
_NEXT_BLOCK = re.compile(rb"=\s*+(?=[A-Za-z0-9+/]{20}|[A-Za-z0-9+/]++=)")
_MAX_BLOCKS = 5000

_ENCODED_WORD = re.compile(r"=\?([^?\s*]*+)[^?\s]*+\?([bq])\?([^?]*+)\?=", re.IGNORECASE)


def decode_text(data: bytes, charset: str) -> str:
    """Read text as a browser would: by its byte-order mark, its charset label, or else its look."""
    codec = "utf-16" if data.startswith(_UTF16_MARKS) else _codec(charset) or _detect(data)
    return data.decode(codec, "replace")


@lru_cache(maxsize=256)
def _codec(charset: str) -> str | None:
    # Mailers write "us-ascii" over any bytes at all.
    encoding = None if "ascii" in charset.lower() else webencodings.lookup(charset)
    if encoding is None or encoding.name in ("replacement", "x-user-defined"):
        return None
    name: str = encoding.codec_info.name
    return _SUPERSETS.get(name, name)


def _detect(data: bytes) -> str:
    if data.isascii() and _ESCAPE not in data:
        return "ascii"
    # Whole lines, so that no character is cut.
    lines = (line for line in data.split(b"\n") if not line.isascii() or _ESCAPE in line)
    sample = b"\n".join(islice(lines, _DETECTION_LINES))
    return _codec(chardetng_py.detect(sample + b"\n", allow_utf8=True)) or "utf-8"


def decode_base64(data: bytes) -> bytes:
    """Decode base64 that may lack its padding. A footer after it is kept as it is."""
    footer = _FOOTER.search(data)
    end = footer.start() if footer else len(data)
    return b"".join(map(_decode_block, _NEXT_BLOCK.split(data[:end], _MAX_BLOCKS))) + data[end:]


def _decode_block(block: bytes) -> bytes:
    digits, _, rest = block.partition(b"=")
    digits = digits.translate(None, _NOT_BASE64)
    if len(digits) % 4 == 1:
        digits = digits[:-1]
    return binascii.a2b_base64(digits + b"==") + rest.lstrip(b"=").rstrip()


def decode_header(value: bytes, charset: str) -> str:
    """Read a header's value. Raw 8-bit text is UTF-8 (RFC 6532), or else in the body's charset."""
    try:
        text = value.decode()
    except UnicodeDecodeError:
        text = decode_text(value, "" if _codec(charset) == "utf-8" else charset)
    return _decode_words(text) if "=?" in text else text


def _decode_words(text: str) -> str:
    """Undo RFC 2047. Neighbouring words are joined first, as mailers split characters over them."""
    pieces = _ENCODED_WORD.split(text)
    decoded = []
    run, run_charset = b"", ""
    for gap, charset, kind, data in zip(*[iter(pieces)] * 4, strict=False):
        if gap.strip() or charset.lower() != run_charset or not run:
            decoded += [decode_text(run, run_charset), gap if gap.strip() or not run else ""]
            run, run_charset = b"", charset.lower()
        run += (
            decode_base64(data.encode()) if kind in "bB" else binascii.a2b_qp(data.encode(), True)
        )
    return "".join([*decoded, decode_text(run, run_charset), pieces[-1]])
