"""Where the links of a text lead."""

import html
import re
from functools import lru_cache
from urllib.parse import unquote

from spamfilter.message.domains import MAX_HOST_CHARACTERS, is_top_level
from spamfilter.message.gateways import wrapped_target
from spamfilter.system.patterns import seldom

# A host and the start of a path. The rest is mostly a serial number.
_KEPT_CHARACTERS = 60
_MAX_GATEWAYS = 8
_MAX_BARE_LINKS = 1000

# Each pattern that scans a whole text opens with a literal, which `re` finds many times faster.
_LINK = re.compile(r"://([^\t-\r \"'<>]{1,8000}+)")
_ASCII_ENTITY = seldom(
    r"&(?:#0{0,20}(?:4[5-9]|5\d|6[4-9]|[7-9]\d|1[01]\d|12[0-2])(?!\d);?"
    r"|#[xX]0{0,20}(?:2[d-fD-F]|3[\daA]|[4-7][\da-fA-F])(?![\da-fA-F]);?"
    r"|(?:colon|sol|bsol|period|commat);)"
)
# A dot that may lie in a link with no scheme: after "www", or before a top-level domain.
_TELLING_DOT = re.compile(
    r"\.(?=\w)(?:(?<=[wW]{3}\.)\w|(?:com|net|org|info|biz|COM|NET|ORG)\b|[a-zA-Z]{2,24}+[/\\])"
)
_HOST_CHARACTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-"
_BARE_LINK = seldom(
    r"(?P<www>www\.)?(?:[\w-]++\.)+(?P<top>[a-z]{2,24}+)(?![\w@=-]|\.\w)(?::\d++)?"
    r"(?P<path>[/\\][^\s\"'<>]*+)?",
    re.ASCII | re.IGNORECASE,
)
_FAMILIAR_TOPS = ("com", "net", "org", "info", "biz")
_SCHEME = seldom(r"(?:[a-zA-Z]++:(?=[/\\]))?[/\\]*+")
# A browser skips slashes and a user's name, as in "https://bank.example@thief.example/".
_HOST_AND_PATH = re.compile(r"[/\\]*+(?:[^/\\?#@]*+@)*([^?#\s]*+)")
_LINK_END = seldom(r"[\s\"'<>]")


def find_links(text: str, is_html: bool) -> list[str]:
    """Return each link's host and the start of its path, repeats included."""
    if is_html:
        text = _ASCII_ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
        # An address may leave its scheme to the page.
        text = f" {text}".replace(" //", " ://")
    pieces = _LINK.split(text)
    links = pieces[1::2] + _bare_links(" ".join(pieces[::2]))
    return list(filter(None, map(_target, links)))


@lru_cache(maxsize=1024)
def _target(link: str) -> str:
    for _ in range(_MAX_GATEWAYS):
        if not (target := wrapped_target(link)):
            break
        link = _SCHEME.sub("", target, count=1)
    shown = found[1] if (found := _HOST_AND_PATH.match(link)) else ""
    if "%" in shown or "&" in shown:
        shown = _LINK_END.split(unquote(html.unescape(shown)), maxsplit=1)[0]
    return shown[:_KEPT_CHARACTERS].replace("\\", "/")


def _bare_links(text: str) -> list[str]:
    """Find what a mail reader makes a link of: `www.a.example`, `a.example/b`, `a.com`."""
    links = []
    position = 0
    for _ in range(_MAX_BARE_LINKS):
        if not (dot := _TELLING_DOT.search(text, position)):
            break
        position = dot.end()
        before = text[max(dot.start() - MAX_HOST_CHARACTERS, 0) : dot.start()]
        lead = before.rstrip(_HOST_CHARACTERS)
        # Not a mail address, and not a file in some folder.
        is_slashed = lead.endswith(("//", ":/", "\\\\"))
        if lead.endswith(("@", "/", "\\")) and not is_slashed:
            continue
        start = dot.start() - len(before[len(lead) :].rpartition("..")[2].lstrip(".-"))
        if link := _BARE_LINK.match(text, start, start + 8000):
            top = link["top"].lower()
            if (
                link["www"]
                or is_slashed
                or top in _FAMILIAR_TOPS
                or (link["path"] and is_top_level(top))
            ):
                links.append(link[0])
                position = max(position, link.end())
    return links
