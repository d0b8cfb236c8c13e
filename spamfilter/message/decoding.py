"""Undo transfer encodings, charsets and encoded words. Damaged input gives what can be read."""

import binascii
import codecs
import re
from functools import lru_cache
from itertools import islice

import webencodings

from spamfilter.system.patterns import seldom

# Detection is slow. A stray sign or accent cannot settle it, and a few lines of them do.
_ASCII = bytes(range(0x80))
_MIN_TELLING_BYTES = 2
_PUNCTUATION = set("…‘’“”•–—™©®\xa0".encode("cp1252"))
_DETECTION_LINES = 6
_DETECTION_BYTES = 400
_MAX_LINES, _MAX_LINE_BYTES = 20_000, 200_000
# Markup and English say nothing of the charset, and may fill a very long line.
_LONG_ASCII = seldom(rb"(?<![\x1b -~])([ -~]{40})[ -~]{100,}([ -~]{40})")
# What mail comes in without a label. Rarer charsets would mostly be wrong guesses.
_DETECTED = (
    *(
        "utf-8",
        "gb18030",
        "big5",
        "shift_jis",
        "euc-jp",
        "iso-2022-jp",
        "euc-kr",
        "koi8-r",
        "cp874",
    ),
    *("iso-8859-2", *(f"cp{number}" for number in range(1250, 1258))),
)
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
# ISO-2022-JP is all ASCII but for this byte.
_ESCAPE = 0x1B
# Mailers use these supersets under the plain names.
_SUPERSETS = {"gbk": "gb18030", "iso2022_jp": "iso2022_jp_ext"}

_BASE64_DIGITS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_NOT_BASE64 = bytes(set(range(256)) - set(_BASE64_DIGITS))
_PLAIN_BASE64 = _BASE64_DIGITS + b"=\n"
# A list server's footer opens with a rule or with words.
_FOOTER = seldom(rb"\n(?:[-_]{2}|[^ \n]++ ++\S[^\n]*+)")
# Base64 that spaces have got into: it has long runs, or capitals where words have none.
_SPACED_BASE64 = seldom(rb"[A-Za-z0-9+/=\s]++")
_UNLIKE_WORDS = seldom(rb"[a-z0-9][A-Z]|[A-Z][A-Z][a-z0-9]|=|[A-Z]{12}")
_BYTES_FOR_UNLIKENESS = 15
# Some mailers encode and pad each line or paragraph by itself.
_NEXT_BLOCK = seldom(rb"=\s*+(?=[A-Za-z0-9+/]{20}|[A-Za-z0-9+/]++=)")
_MAX_BLOCKS = 5000

_ENCODED_WORD = seldom(rb"=\?([^?\s*]*+)[^?\s]*+\?([bq])\?([^?]*+)\?=", re.IGNORECASE)


def decode_text(data: bytes, charset: str) -> str:
    """Read text as a browser would: by its byte-order mark, its charset label, or else its look."""
    if data.startswith(_MARKS):
        return str(webencodings.decode(data, "utf-8")[0])
    return _decode(data, _codec(charset) or _detect(data))


def _decode(data: bytes, codec: str) -> str:
    text = data.decode(codec, "replace")
    # UTF-7 alone can spell half a surrogate pair, which nothing could print or store.
    return text.encode(errors="replace").decode() if codec == "utf-7" else text


@lru_cache(maxsize=256)
def _codec(charset: str) -> str | None:
    # Browsers have dropped UTF-7, but Exchange still writes its bounces in it.
    if re.search("utf-?7", charset, re.IGNORECASE):
        return "utf-7"
    # Mailers write "us-ascii" over any bytes at all.
    encoding = None if "ascii" in charset.lower() else webencodings.lookup(charset)
    if encoding is None or encoding.name in ("replacement", "x-user-defined"):
        return None
    name: str = encoding.codec_info.name
    return _SUPERSETS.get(name, name)


def _detect(data: bytes) -> str:
    if _is_utf8(data):
        return "utf-8"
    kinds = set(data.translate(None, _ASCII))
    if (len(kinds) < _MIN_TELLING_BYTES or kinds <= _PUNCTUATION) and _ESCAPE not in data:
        return "cp1252"
    # Loading it would nearly double the time of a hook that scores alone.
    import chardet

    lines = (
        line for line in data.split(b"\n", _MAX_LINES) if not line.isascii() or _ESCAPE in line
    )
    starts = [line[:_MAX_LINE_BYTES] for line in islice(lines, _DETECTION_LINES)]
    sample = _LONG_ASCII.sub(rb"\1 \2", b"\n".join(starts))
    found = chardet.detect(
        sample.replace(b"\0", b"") + b"\n",
        include_encodings=_DETECTED,
        max_bytes=_DETECTION_BYTES,
        prefer_superset=True,
        compat_names=False,
    )
    return found["encoding"] or "utf-8"


def decode_base64(data: bytes) -> bytes:
    """Decode base64 that may lack its padding. A footer after it is kept as it is."""
    end = _footer_start(data) if data.translate(None, _PLAIN_BASE64) else len(data)
    return b"".join(map(_decode_block, _NEXT_BLOCK.split(data[:end], _MAX_BLOCKS))) + data[end:]


def _footer_start(data: bytes) -> int:
    for found in _FOOTER.finditer(data):
        line = found[0]
        is_base64 = _SPACED_BASE64.fullmatch(line) and (
            len(_UNLIKE_WORDS.findall(line, 0, 80)) * _BYTES_FOR_UNLIKENESS >= min(len(line), 80)
        )
        if not is_base64:
            return found.start()
    return len(data)


def _decode_block(block: bytes) -> bytes:
    digits, _, rest = block.partition(b"=")
    digits = digits.translate(None, _NOT_BASE64)
    if len(digits) % 4 == 1:
        digits = digits[:-1]
    return binascii.a2b_base64(digits + b"==") + rest.lstrip(b"=").rstrip()


def decode_header(value: bytes, charset: str) -> str:
    """Read a header's value. Raw 8-bit text is UTF-8 (RFC 6532), or else in the body's charset."""
    if value.isascii() and b"=?" not in value:
        return value.decode()
    runs = _runs(value)
    unlabelled = b" ".join([data for data, codec in runs if not codec])
    if _is_utf8(unlabelled):
        default = "utf-8"
    elif not (default := _codec(charset) or "") or default.startswith("utf"):
        default = _detect(unlabelled)
    return "".join([_decode(data, codec or default) for data, codec in runs]).lstrip("\ufeff")


def _is_utf8(data: bytes) -> bool:
    return _ESCAPE not in data and (data.isascii() or data.decode(errors="ignore").encode() == data)


def _runs(value: bytes) -> list[tuple[bytes, str | None]]:
    """Undo RFC 2047, and return each run of bytes with its codec, if it names one.

    Neighbouring words are joined, as mailers split characters over them.
    """
    pieces = _ENCODED_WORD.split(value)
    runs: list[tuple[bytes, str | None]] = []
    for gap, charset, kind, written in zip(*[iter(pieces)] * 4, strict=False):
        if gap.strip() or not runs:
            runs.append((gap, None))
        data = decode_base64(written) if kind in b"bB" else binascii.a2b_qp(written, True)
        is_raw_utf8 = not written.isascii() and _is_utf8(data)
        codec = "utf-8" if is_raw_utf8 else _codec(charset.decode("latin-1"))
        # A word of UTF-7 or UTF-16 is whole: it may leave a shift open, or start with a mark.
        if data.startswith(_MARKS[1:]) and codec and codec.startswith("utf-16"):
            codec = "utf-16"
        elif runs[-1][1] == codec != "utf-7":
            data = runs.pop()[0] + data
        runs.append((data, codec))
    return [*runs, (pieces[-1], None)]
