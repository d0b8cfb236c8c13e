"""Put the verdict in a message's headers, changing no other byte."""

import re

# The hook imports this for every message, and `typing` alone would add a third to its time.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from spamfilter.results import Result

VERDICT_HEADER = "X-Spamfilter"
FLAG_HEADER = "X-Spam-Flag"

# The stamp goes below an mbox separator. It also goes below any indented lines that open a broken
# message, which would otherwise become part of it. `From :` is a header, not a separator.
_PREAMBLE = re.compile(rb"(?:From (?![ \t]*:)[^\n]*\n)?(?:[ \t][^\n]*+\n)*")
_BLANK_LINE = re.compile(rb"\n\r?\n")
# From the line break above a header to the one below it. Starting with a literal makes it fast.
_OLD_STAMP = re.compile(
    rb"\n(?i:%s|%s)[ \t]*:[^\n]*+(?:\n[ \t][^\n]*+)*(\Z)?"
    % (VERDICT_HEADER.encode(), FLAG_HEADER.encode())
)


def stamp_headers(result: "Result") -> list[tuple[str, str]]:
    """Return the names and values that make up a stamp."""
    if result.reason:
        return [(VERDICT_HEADER, f"unscored; reason={result.reason}")]
    headers = [(VERDICT_HEADER, f"{result.verdict}; probability={result.probability:.4f}")]
    if result.verdict == "spam":
        headers.append((FLAG_HEADER, "YES"))
    return headers


def stamp_lines(result: "Result") -> bytes:
    """Return a stamp as header lines that end in LF."""
    return "".join(f"{name}: {value}\n" for name, value in stamp_headers(result)).encode()


def stamp(raw: bytes, result: "Result") -> bytes:
    """Return the message with a new stamp in place of any that it came with."""
    return b"".join(splice(raw, stamp_lines(result)))


def splice(raw: bytes, lines: bytes) -> list[bytes | memoryview]:
    """Return the stamped message in pieces, so that a large body need not be copied."""
    start, end, newline = header_span(raw)
    view = memoryview(raw)
    headers = _OLD_STAMP.sub(_gap, b"\n" + view[start:end])[1:]
    return [view[:start], lines.replace(b"\n", newline), headers, view[end:]]


def _gap(old_stamp: re.Match[bytes]) -> bytes:
    """Give the line above its line break back, if the stamp had none of its own to leave."""
    return b"" if old_stamp[1] is None else b"\n"


def header_span(raw: bytes) -> tuple[int, int, bytes]:
    """Return where the stamp goes, where the header lines end, and the message's line ending."""
    preamble = _PREAMBLE.match(raw)
    start = preamble.end() if preamble else 0
    line_end = raw.find(b"\n", start)
    if line_end < 0:
        line_end = start - 1
    newline = b"\r\n" if line_end > 0 and raw[line_end - 1] == ord("\r") else b"\n"
    if raw.startswith((b"\n", b"\r\n"), start):
        return start, start, newline
    blank = _BLANK_LINE.search(raw, start)
    return start, blank.start() + 1 if blank else len(raw), newline
