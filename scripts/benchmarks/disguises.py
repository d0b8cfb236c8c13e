"""How much spam is still caught in disguise: trained on the first half of `spamassassin`.

Each spam of the second half keeps its headers, and its text is sent again in each disguise. The
good words are runs of text from ham of the second half, so the filter has not learned them.
"""

import html
import random
import re
from base64 import encodebytes
from collections.abc import Callable
from functools import cache, partial
from itertools import starmap
from pathlib import Path
from typing import NamedTuple

from spamfilter import SpamFilter
from spamfilter.message.body import Reading
from spamfilter.message.headers import plain_lines, split_headers
from spamfilter.message.mime import walk
from spamfilter.message.shown import shown_parts
from tests.support.mail import read_set

GOOD_WORDS = 300
PADDING_BYTES = 300_000
HIDING_STYLES = {
    "`display:none`": "display:none",
    "`visibility:hidden`": "visibility:hidden",
    "Zero size": "font-size:0",
    "Tiny size": "font-size:1px",
    "Zero height": "max-height:0;overflow:hidden",
    "Zero opacity": "opacity:0",
    "White on white": "color:#fff",
    "Grey on grey": "color:#777;background:#787878",
    "Off the screen": "position:absolute;left:-9999px",
}
PLACES = {
    "inline": '<div style="{style}">{good}</div>',
    "on an ancestor": '<div style="{style}"><table><tr><td><p><b>{good}</b></table></div>',
    "by a rule": '<style>.note {{{style}}}</style><div class="note">{good}</div>',
}
LOOKALIKES = str.maketrans("aceopxACEHMOPT", "асеорхАСЕНМОРТ")
_CONTENT_HEADER = re.compile(
    rb"^content-(?:type|transfer-encoding):.*\n(?:[ \t].*\n)*", re.I | re.M
)


class Mail:
    """A message's headers, and the text that it shows, as plain text and as a page."""

    def __init__(self, raw):
        raw = plain_lines(raw)
        self.head = _CONTENT_HEADER.sub(b"", raw.partition(b"\n\n")[0] + b"\n")
        parts = shown_parts(walk(*split_headers(raw))).body
        self.text = Reading().text_of(parts)
        pages = [part.text() for part in parts if part.content.media_type == "text/html"]
        self.page = pages[0] if pages else f"<p>{html.escape(self.text)}</p>"


def _part(kind, text, more=""):
    head = f"Content-Type: text/{kind}; charset=utf-8\nContent-Transfer-Encoding: base64\n{more}\n"
    return head.encode() + encodebytes(text.encode())


def _multipart(kind, *parts):
    body = b"".join(b"--=_next\n%s\n" % part for part in parts)
    return b'Content-Type: multipart/%s; boundary="=_next"\n\n%s--=_next--\n' % (kind, body)


def _as_page(mail, good):
    return _part("html", mail.page)


def _as_text(mail, good):
    return _part("plain", mail.text)


def _opening_with(opening, mail, good, style=""):
    return _part("html", opening.format(good=html.escape(good), style=style) + mail.page)


def _padded(opening, filler, ending, mail, good):
    filler = filler.format(good=html.escape(good).replace("-", ""))
    return _part("html", opening + filler * (PADDING_BYTES // len(filler)) + ending + mail.page)


def _attached(text):
    return _part("html", html.escape(text), "Content-Disposition: attachment; filename=a.html\n")


def _rewritten(change, mail, good):
    return _part("plain", change(mail.text, good))


class Disguise(NamedTuple):
    name: str
    plainly: Callable
    """Makes a body without the disguise, from a spam and some good words."""
    disguised: Callable
    first_headers: bytes = b""


def _disguises():
    for name, style in HIDING_STYLES.items():
        for place, opening in PLACES.items():
            yield f"{name}, {place}", _as_page, partial(_opening_with, opening, style=style)
    for name, opening in {
        "`hidden`, inline": "<div hidden>{good}</div>",
        "`hidden`, on an ancestor": "<div hidden><p><b>{good}</b></p></div>",
        "`<font>` on `bgcolor`": "<table bgcolor=navy><td><font color=navy>{good}</table>",
        "Good words as a title": "<title>{good}</title>",
        "Good words as `alt` text": '<img src="cid:a" alt="{good}">',
    }.items():
        yield name, _as_page, partial(_opening_with, opening)
    for name, padding in {
        "CSS": ("<style>", ".a td{{padding:0}}\n", "</style>"),
        "a comment": ("<!--", "{good}", "-->"),
        "hidden text": ("<div hidden>", "{good}", "</div>"),
        "blank filler": ("", "&zwnj;&nbsp;", ""),
        "empty tags": ("", '<span class="spacer"></span>', ""),
    }.items():
        yield f"300 kB of {name} first", _as_page, partial(_padded, *padding)
    yield "300 long headers first", _as_page, _as_page, b"X-Filler: %s\n" % (b"x" * 889) * 300
    yield (
        "A lying plain twin",
        lambda mail, good: _multipart(b"alternative", _as_text(mail, good), _as_page(mail, good)),
        lambda mail, good: _multipart(b"alternative", _part("plain", good), _as_page(mail, good)),
    )
    yield (
        "Good words in an attachment",
        lambda mail, good: _multipart(b"mixed", _as_text(mail, good), _attached("")),
        lambda mail, good: _multipart(b"mixed", _attached(good), _as_text(mail, good)),
    )
    for name, change in {
        "Look-alike letters": lambda text, good: text.translate(LOOKALIKES),
        "300 visible good words appended": lambda text, good: f"{text}\n{good}",
        "300 visible good words first": lambda text, good: f"{good}\n{text}",
    }.items():
        yield name, _as_text, partial(_rewritten, change)


def run(scratch: Path, corpora: Path, step: int = 1, only: str = "") -> None:
    """For a quick look, take each `step`-th spam, and the disguises whose names match `only`."""
    mail = read_set(corpora / "spamassassin")
    first, second = mail[: len(mail) // 2], mail[len(mail) // 2 :]
    originals = [raw for label, raw in second if label == "spam"][::step]
    spam = list(map(Mail, originals))
    words = [word for label, raw in second if label == "ham" for word in Mail(raw).text.split()]
    starts = random.Random(0).choices(range(len(words) - GOOD_WORDS), k=len(spam))
    goods = [" ".join(words[start : start + GOOD_WORDS]) for start in starts]

    with SpamFilter(scratch / "model") as spam_filter:
        spam_filter.learn(*([raw for label, raw in first if label == of] for of in ("ham", "spam")))

        def caught(messages):
            verdicts = [result.verdict for result in spam_filter.classify_many(messages)]
            return 100 * verdicts.count("spam") / len(verdicts)

        @cache
        def caught_as(make, first_headers=b""):
            pairs = zip(spam, goods, strict=True)
            return caught(first_headers + each.head + make(each, good) for each, good in pairs)

        print(f"As they came, {caught(originals):.1f}% of {len(spam)} spam are caught.\n")
        print("| Disguise | Caught without it | With it | Points lost |\n|---|--:|--:|--:|")
        for name, plainly, disguised, first_headers in starmap(Disguise, _disguises()):
            if re.search(only, name):
                before, after = caught_as(plainly), caught_as(disguised, first_headers)
                print(
                    f"| {name} | {before:.1f}% | {after:.1f}% | {before - after:.1f} |", flush=True
                )
