"""What must hold of each reader in `spamfilter.message`, on any bytes, and the grammar to try."""

import base64

from spamfilter.features.vectors import vectorize
from spamfilter.message.excerpt import excerpt
from spamfilter.message.facts import describe_fact
from spamfilter.message.fields import read_many
from spamfilter.message.links import find_links
from spamfilter.message.markup import read_html
from spamfilter.message.wrappers import forwarded, original
from tests.support.hostile import CALENDAR, SIGNED
from tests.support.invariants import PIECES as GENERAL_PIECES
from tests.support.invariants import check_reading
from tests.support.tokens import read_fields

_NEXT_MESSAGE = b"\n--next--\n"


def check_batch(data):
    messages = data.split(_NEXT_MESSAGE)
    assert read_many(messages) == list(map(read_fields, messages))


def check_styles(data):
    """A style may hide a word, but never loses it or shows itself."""
    css = data.decode(errors="replace").replace("<", "")
    inline = css.replace('"', "'")
    page = read_html(f'<style>{css}</style><p class=a id=b><i style="{inline}">word</i></p>')
    assert (page.text + page.hidden).split() == ["word"]


def check_links(data):
    for is_html in (False, True):
        for link in find_links(data.decode(errors="replace"), is_html):
            assert 0 < len(link) <= 60
            assert link.split() == [link]


def check_facts(data):
    fields = read_fields(data)
    for fact in fields.facts.split():
        assert describe_fact(fact) != fact
    assert vectorize([fields]).size == 1


def check_formats(data):
    check_reading(CALENDAR + data)
    check_reading(b"Content-Transfer-Encoding: uuencode\n\n" + data)
    head, _, opening = SIGNED.partition(b"\n\n")
    for signed in (data, opening + data):
        check_reading(
            b"Content-Transfer-Encoding: base64\n%s\n\n%s" % (head, base64.b64encode(signed))
        )


def check_wrappers(data):
    assert len(original(data)) <= len(data)
    assert all(0 < len(message) < len(data) for message in forwarded(data))


def check_excerpt(data):
    text, room = data.decode(errors="replace"), 20 + sum(data) % 200
    taken = excerpt(text, room)
    assert len(taken) <= room
    assert all(word in text for word in taken.split())


CHECKS = {
    "batch": check_batch,
    "styles": check_styles,
    "links": check_links,
    "facts": check_facts,
    "formats": check_formats,
    "wrappers": check_wrappers,
    "excerpt": check_excerpt,
}

_HEADERS = [
    *(b"\nFrom: ", b"\nTo: ", b"\nReply-To: ", b"\nMessage-ID: ", b"\nList-Id: ", b"\nDate: "),
    *(b"\nReceived: from ", b"\nDKIM-Signature: d=", b"\nAuthentication-Results: mx;", b"\n\n"),
    *(b"\nReceived-SPF: ", b"\nSubject: Re: [SPAM]", b"dkim=pass ", b"smtp.mailfrom=", b" by "),
    *(b"a@shop.example", b"xn--", b"[192.0.2.1]", b"Mon, 1 Jan 2024 10:00:00 +0100", b"\xff"),
    *(b"<", b">", b"(", b")", b'"', b"\\", b";", b"@", b".", b" ", b"=?utf-7?q?+2AA-?="),
]
PIECES = {
    "batch": [*GENERAL_PIECES["mime"], *_HEADERS, *[_NEXT_MESSAGE] * 10],
    "styles": [
        *(b"{", b"}", b";", b":", b",", b" ", b">", b"*", b"+", b"[", b"]", b"(", b")", b"/*"),
        *(b"p", b"i", b".a", b"#b", b":not(", b"@media", b"(max-width:", b"!important", b"&#59;"),
        *(b"display:none", b"color:", b"background:", b"font:", b"font-size:", b"opacity:"),
        *(b"rgb(", b"hsl(", b"#fff", b"white", b"0", b"-9", b".5", b"9" * 20, b"px", b"em", b"%"),
    ],
    "links": [
        *(b"http://", b"//", b"www.", b"a.com", b"/", b"\\", b"@", b"?", b"#", b" ", b"\xc2\xa0"),
        *(b"%20", b"%", b"&#47;", b"&amp;", b"&nbsp;", b"google.com/url?q=", b"google.com/amp/"),
        *(b"urldefense.com/v3/__", b"urldefense.com/v2/url?u=", b"__;", b"*", b"**B", b"Iw!"),
        *(b"protection.sophos.com?u=", b"url.avanan.click/v2/___", b"\xc4\xb0"),
    ],
    "facts": _HEADERS,
    "formats": [
        *(b"\nSUMMARY", b"\nX-ALT-DESC", b";", b":", b"=", b'"', b"\\", b"\n ", b"\n", b"<p>"),
        *(b"\nbegin 644 a\n", b"M" * 61, b"#86)C", b"\nend", b"\x04\x01a", b"\x24\x80", b"\0\0"),
        *(b"\x30\x80", b"\x04\x84\xff\xff\xff\xff"),
    ],
    "wrappers": [
        *GENERAL_PIECES["mime"],
        b"Content-Type: multipart/mixed; boundary=b\n\n--b\n\nreport\n--b\n",
        b"Content-Type: message/rfc822; x-spam-type=original\n",
    ],
    "excerpt": [b"a", b"word ", b" ", b"\n", "é語".encode(), b"x" * 100, b"a b c d e f g h " * 9],
}
