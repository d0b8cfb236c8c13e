"""Read the real target of a link that a mail gateway or a site's redirector has wrapped.

Only known hosts are believed. Otherwise anyone could hide behind `?url=https://example.com`.
"""

import re
from collections.abc import Callable
from functools import partial
from urllib.parse import unquote

from spamfilter.message.decoding import decode_base64
from spamfilter.system.patterns import seldom

_DIGITS_64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
_STAND_IN = seldom(r"\*(?:\*([\w-]))?", re.ASCII)


def _parameter(names: str, rest: str) -> str:
    # The semicolon ends an "&amp;".
    found = re.search(rf"[?&;](?:{names})=([^&#]++)", rest, re.IGNORECASE)
    return unquote(found[1]) if found else ""


def _from_base64(text: str) -> str:
    return decode_base64(text.replace("-", "+").replace("_", "/").encode()).decode(errors="ignore")


def _proofpoint_2(rest: str) -> str:
    return unquote(_parameter("u", rest).replace("-", "%").replace("_", "/"))


def _proofpoint_3(rest: str) -> str:
    """Read `TARGET__;BASE64!`. Each `*` is the next byte of BASE64; `**A` is two, `**B` three."""
    target, _, tail = rest.partition("__;")
    taken = _from_base64(tail.partition("!")[0]).encode()

    def put_back(stand_in: re.Match[str]) -> str:
        nonlocal taken
        length = _DIGITS_64.index(stand_in[1]) + 2 if stand_in[1] else 1
        piece, taken = taken[:length], taken[length:]
        return piece.decode(errors="ignore")

    return _STAND_IN.sub(put_back, target)


def _in(names: str) -> Callable[[str], str]:
    return partial(_parameter, names)


_GOOGLE = r"google\.(?:com?\.)?(?:com|[a-z]{2})"
_PROOFPOINT = r"urldefense\.(?:proofpoint\.com|com|us)"
# How a wrapped link starts, less any subdomains, and how to read the target from the rest.
_GATEWAYS: dict[str, Callable[[str], str]] = {
    r"safelinks\.protection\.(?:outlook\.com|office365\.us|partner\.outlook\.cn)": _in("url"),
    _PROOFPOINT + "/v1/url": _in("u"),
    _PROOFPOINT + "/v2/url": _proofpoint_2,
    _PROOFPOINT + "/v3/__": _proofpoint_3,
    r"linkprotect\.cudasvc\.com/url": _in("a"),
    r"secure-web\.cisco\.com/[^/]++/": unquote,
    r"protection\.sophos\.com": lambda rest: _from_base64(_parameter("u", rest)),
    r"(?:protect\.checkpoint\.com|url\.avanan\.click)/v2/(?:\w+/)?___": (
        lambda rest: rest.rpartition("___")[0]
    ),
    # Mimecast keeps the target to itself, and gives away only the host.
    r"mimecast(?:protect)?\.com/s/": _in("domain"),
    r"trendmicro\.com(?::443)?/wis/clicktime/": _in("url"),
    r"clicktime\.symantec\.com|protect2?\.fireeye\.com|scanmail\.trustwave\.com": _in("u"),
    r"urlsand\.esvalabs\.com|link\.edgepilot\.com|vadesecure\.com/v4": _in("u"),
    r"deref-(?:gmx|web|mail)\.(?:net|com|de)/mail/client/": _in("redirectUrl"),
    _GOOGLE + "/url": _in("q|url"),
    _GOOGLE + "/amp/(?:s/)?": unquote,
    r"youtube\.com/redirect": _in("q"),
    r"lm?\.(?:facebook|instagram|messenger)\.com": _in("u"),
    r"linkedin\.com/(?:redir/redirect|safety/go)|slack-redir\.net/link": _in("url"),
}
_READERS = list(_GATEWAYS.values())
# A pattern that ends with the host's name must end where the host does. The group that tells which
# one matched comes last, so that `re` can rule each out by its first letter.
_WRAPPED = seldom(
    rf"(?:[\w-]++\.){{0,4}}?(?:{'|'.join(f'(?:{start})()' for start in _GATEWAYS)})"
    r"(?:(?<=[/_])|(?=[/?]))",
    re.ASCII,
)


def wrapped_target(link: str) -> str:
    """Return what a link without its scheme wraps, or nothing if it is not a gateway's."""
    wrapped = _WRAPPED.match(link.lower())
    if not wrapped or not wrapped.lastindex:
        return ""
    return _READERS[wrapped.lastindex - 1](link[wrapped.end() :]).strip()
