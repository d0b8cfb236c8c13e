"""When a message arrived. `scripts/fetch-corpora` imports this with no library installed."""

import re
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz

_RECEIVED = re.compile(rb"\n(?i:received):([^\n]*+(?:\n[ \t][^\n]*+)*)")
_DATE = re.compile(rb"\n(?i:date) ?:([^\n]*+)")
_BLANK_LINE = re.compile(rb"\n\r?\n")
_MAX_SEARCHED_BYTES = 256 * 1024
_MAX_DATE_BYTES = 200
_YEAR_10000 = 253_402_300_800


def arrival_time(raw: bytes) -> int:
    """Return the time in the topmost dated Received header, else in Date, else 0."""
    head = b"\n" + raw[:_MAX_SEARCHED_BYTES]
    end = blank.start() if (blank := _BLANK_LINE.search(head)) else len(head)
    for pattern in (_RECEIVED, _DATE):
        for header in pattern.finditer(head, 0, end):
            text = header[1].rpartition(b";")[2][:_MAX_DATE_BYTES].decode("latin-1")
            with suppress(ValueError, OverflowError, IndexError):
                if (date := parsedate_tz(text)) and 0 < (time := mktime_tz(date)) < _YEAR_10000:
                    return time
    return 0
