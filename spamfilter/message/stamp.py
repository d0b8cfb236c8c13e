"""Put the verdict in a message's headers, changing no other byte."""

import re

from spamfilter.message.separator import SEPARATOR

# The hook imports this for every message, and `typing` alone would add a third to its time.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from spamfilter.results import Result

VERDICT_HEADER = "X-Spamfilter"
FLAG_HEADER = "X-Spam-Flag"

# No pattern here repeats a group: `re` takes memory for each turn, and a sender picks how many.
_INDENTS = (b" ", b"\t")
_END_OF_FOLDS = re.compile(rb"\n(?![ \t])")
_BLANK_LINE = re.compile(rb"\n\r?\n")


def header_pattern(*names: str) -> re.Pattern[bytes]:
    # Starting with a literal, the line break above the header, makes it fast.
    return re.compile(rb"\n(?i:%s)[ \t]*:" % "|".join(names).encode())


_OLD_STAMP = header_pattern(VERDICT_HEADER, FLAG_HEADER)


def stamp_lines(result: "Result") -> bytes:
    """Return a stamp as header lines that end in LF."""
    if result.is_unscored:
        return f"{VERDICT_HEADER}: unscored; reason={result.reason}\n".encode()
    line = f"{VERDICT_HEADER}: {result.verdict}; probability={result.probability:.4f}"
    line += f"; list={result.match.list}\n" if result.overruled and result.match else "\n"
    return (f"{line}{FLAG_HEADER}: YES\n" if result.verdict == "spam" else line).encode()


def stamp_headers(result: "Result") -> list[tuple[str, str]]:
    """Return the names and values that make up a stamp."""
    return [line.partition(": ")[::2] for line in stamp_lines(result).decode().splitlines()]


def stamp(raw: bytes, result: "Result") -> bytes:
    """Return the message with a new stamp in place of any that it came with."""
    return b"".join(splice(raw, stamp_lines(result)))


def splice(
    raw: bytes, lines: bytes, old: re.Pattern[bytes] = _OLD_STAMP
) -> list[bytes | memoryview]:
    """Put lines in place of the `old` headers. It gives pieces, so no large body is copied."""
    start, end, newline = header_span(raw)
    view, lines = memoryview(raw), lines.replace(b"\n", newline)
    if raw.startswith(_INDENTS, start):
        # Only indented lines, the last unended. Above them, the stamp would swallow them.
        return [view, newline, lines]
    return [view[:start], lines, _without(old, view[start:end]), view[end:]]


def _without(old: re.Pattern[bytes], headers: memoryview) -> memoryview:
    text = b"\n" + headers
    if not old.search(text):
        return headers
    kept, at = bytearray(), 0
    # Offsets in `text` are one more than in `headers`, so a line break's is that of the next line.
    for old_stamp in old.finditer(text):
        kept += headers[at : old_stamp.start()]
        last_break = _END_OF_FOLDS.search(text, old_stamp.end())
        at = last_break.start() if last_break else len(headers)
    kept += headers[at:]
    return memoryview(kept)


def header_span(raw: bytes) -> tuple[int, int, bytes]:
    """Return where the stamp goes, where the header lines end, and the message's line ending."""
    start = separator.end() if (separator := SEPARATOR.match(raw)) else 0
    # Indented lines that open a broken message would become part of a stamp above them.
    if raw.startswith(_INDENTS, start) and (last_break := _END_OF_FOLDS.search(raw, start)):
        start = last_break.end()
    line_end = raw.find(b"\n", start)
    if line_end < 0:
        line_end = start - 1
    newline = b"\r\n" if line_end > 0 and raw[line_end - 1] == ord("\r") else b"\n"
    if raw.startswith((b"\n", b"\r\n"), start):
        return start, start, newline
    blank = _BLANK_LINE.search(raw, start)
    return start, blank.start() + 1 if blank else len(raw), newline
