"""The servers that a message came through, up to the one that took it from the internet.

Later hops depend on where the filter runs: a folder's copy has LMTP or fetchmail lines that a
milter's has not. Of the entry hop, only what a milter is told is kept: the client and recipient.
"""

import re
from functools import lru_cache

_MAX_HOP_BYTES = 2000
# The client ends with its address, as Postfix and Sendmail write it, or else before "by".
_CLIENT = re.compile(rb"\s*+(?i:from)\s++((?:[^\s\];]++|\](?!\))|\s++(?!(?i:by)\s))*(?:\]\))?)")
_LOCAL_CLIENT = re.compile(
    rb"[\[(](?<!helo[= ].)(?:(?:127|10|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.[\d.]++"
    rb"|::1|f[cde][\da-f]{2}:[\da-f:]++)[\])][^\[]*+\Z"
)
_LOCAL_PROTOCOL = re.compile(rb"with\s++(?i:(?:utf8)?lmtp|pop3|imap|local|mapi)")
_RECIPIENT = re.compile(rb"for\s++<?([^\s<>;@]++@[^\s<>;]++)")
# Sendmail, and Postfix to a milter, give a name that did not check out. Postfix's header does not.
_FORGED_NAME = re.compile(rb"\(\S++ (\[\S++) \(may be forged\)\).*")


def read_route(received: list[bytes]) -> list[bytes]:
    """Return the entry hop, and then each earlier Received header without its date."""
    for place, value in enumerate(received):
        found = _CLIENT.match(value, 0, _MAX_HOP_BYTES)
        if not found:
            continue
        entry = _outside_client(found[1])
        if not entry or _LOCAL_PROTOCOL.search(value, found.end()):
            continue
        if recipient := _RECIPIENT.search(value, found.end()):
            entry += b" for " + recipient[1]
        return [entry, *[hop.rpartition(b";")[0] or hop for hop in received[place + 1 :]]]
    return []


@lru_cache(maxsize=4096)
def _outside_client(written: bytes) -> bytes:
    """Return a client in one spelling, or nothing if it is local."""
    client = b" ".join(written.lower().split()).replace(b"[ipv6:", b"[")
    if _LOCAL_CLIENT.search(client) or client == b"localhost":
        return b""
    return b" from " + _FORGED_NAME.sub(_as_unknown, client)


def _as_unknown(forged: re.Match[bytes]) -> bytes:
    return b"(unknown %s)" % forged[1]


def received_header(helo: bytes, client: bytes, recipients: list[bytes]) -> bytes:
    """Write the entry hop as a server would. It names the recipient only if there is just one."""
    recipient = b" for " + recipients[0] if len(recipients) == 1 else b""
    line = b"Received: from %s (%s) by milter%s" % (helo or b"unknown", client, recipient)
    return b" ".join(line.split()) + b"\n"
