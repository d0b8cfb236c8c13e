"""The headers that the lists of senders go by, kept as they were written.

Every message pays for this, so nothing is interpreted until a list needs it.
"""

from spamfilter.message.headers import squeeze

SEPARATOR = "\0"
"""Stands between two headers of one name."""

_MAX_FROM_BYTES = 2000
_MAX_REPORT_BYTES = 8000
_REPORT = b"authentication-results"


def keep_from(values: list[bytes]) -> str:
    """Join the From headers. One that is cut short counts as two, since it may hide an address."""
    joined = b"\0".join(values)
    if len(joined) > _MAX_FROM_BYTES:
        joined = squeeze(joined, _MAX_FROM_BYTES) + b"\0"
    return joined.decode(errors="replace")


def keep_reports(names: list[bytes], values: list[bytes]) -> str:
    """Join the topmost Authentication-Results and any more above the next Received header."""
    if _REPORT not in names:
        return ""
    kept, size = [], 0
    for place in range(names.index(_REPORT), len(names)):
        if names[place] == _REPORT:
            size += len(values[place])
            # Half a report could name half a domain.
            if size > _MAX_REPORT_BYTES:
                break
            kept.append(values[place].replace(b"\0", b"?"))
        elif names[place] == b"received":
            break
    return b"\0".join(kept).decode(errors="replace")
