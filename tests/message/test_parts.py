"""Which parts of a message are read, and what is taken from each kind."""

import base64
import binascii
import random

import pytest
from asn1crypto import cms
from hypothesis import example, given
from hypothesis import strategies as st

from spamfilter.message.excerpt import excerpt
from tests.support.tokens import plain, read_fields, words

OFFER = "Claim your prize today, because this generous offer closes when the clock strikes midnight"
NOTES = "The minutes from yesterday explain which branch holds the release schedule for spring"
ATTACHED = "Content-Disposition: attachment\n"


def part(kind, text, more=""):
    return f"Content-Type: {kind}\n{more}\n{text}"


def multipart(kind, *parts, boundary=None):
    boundary = boundary or kind
    body = "".join(f"--{boundary}\n{each}\n" for each in parts)
    return part(f'multipart/{kind}; boundary="{boundary}"', f"{body}--{boundary}--")


def read(message):
    return read_fields(message.encode())


PAGE, TWIN, LIE = (
    part("text/html", f"<p>{OFFER}"),
    part("text/plain", OFFER),
    part("text/plain", NOTES),
)


@pytest.mark.parametrize(
    ("alternatives", "differs"),
    [
        ([TWIN, PAGE], False),
        ([LIE, PAGE], True),
        ([PAGE, LIE], True),
        ([LIE, TWIN], True),
        ([part("text/html", NOTES), PAGE], False),
        ([TWIN, PAGE, part("text/x-amp-html", NOTES), part("text/watch-html", NOTES)], False),
        ([LIE, multipart("related", PAGE, part("image/png", "pixels"))], True),
        ([TWIN, part("text/html", "<html><body> </body></html>")], False),
        ([part("text/x-amp-html", f"<!doctype html><style>a{{margin:0}}</style>{OFFER}")], False),
    ],
)
def test_the_alternative_that_is_shown(alternatives, differs):
    fields = read(multipart("alternative", *alternatives))
    assert fields.body == OFFER
    assert ("twin_differs" in fields.structure.split()) == differs


def test_a_twin_does_not_speak_for_a_picture():
    assert read(multipart("alternative", LIE, part("text/html", "<img src=a>"))).body == ""


@pytest.mark.parametrize(
    "attachment",
    [
        part("text/html", NOTES * 100, ATTACHED),
        part("text/plain; name=a.txt", NOTES * 100),
        part("message/rfc822", f"Subject: a\n\n{NOTES * 100}", ATTACHED),
    ],
    ids=["html", "named", "message"],
)
def test_the_body_comes_before_an_attachment_and_outweighs_it(attachment):
    body = read(multipart("mixed", attachment, TWIN)).body
    assert body.startswith(f"{OFFER}\nThe minutes")
    assert len(body) < 2 * len(OFFER)


def test_an_attachment_is_read_whole_when_the_body_only_points_to_it():
    message = multipart("mixed", part("text/plain", "See this"), part("text/html", OFFER, ATTACHED))
    assert read(message).body == f"See this\n{OFFER}"


@pytest.mark.parametrize(
    "message",
    [
        multipart("mixed", *[part("text/plain", " ")] * 300, TWIN),
        part("text/plain", " \n" * 200_000 + OFFER),
        part("text/plain; charset=utf-8", "." + "\u200c\u2800\u2063\u3000" * 50_000 + OFFER),
        part("text/html", f"<!--{NOTES * 5000}-->{OFFER}"),
        part("text/html", f"<style>{'.a{color:red}' * 30_000}</style>{OFFER}"),
        part("text/html", f"<p title='{NOTES * 5000}'>{OFFER}"),
        part("text/html", "<!---->" * 60_000 + OFFER),
    ],
    ids=["parts", "blank lines", "unseen letters", "comment", "CSS", "attribute", "comments"],
)
def test_padding_uses_up_nothing(message):
    assert read(message).body.lstrip(". ") == OFFER


@pytest.mark.parametrize("kind", ["text/plain", "text/html"])
@pytest.mark.parametrize(
    "filler", [NOTES, "Протокол вчерашней встречи", "昨日の会議の議事録です。"]
)
@pytest.mark.parametrize(("before", "after"), [(9000, 0), (400_000, 0), (6000, 6000)])
def test_a_long_body_is_read_beyond_its_opening(kind, filler, before, after):
    def filling(size):
        return f"{filler} " * (size // len(filler))

    message = part(f"{kind}; charset=utf-8", f"{filling(before)}jackpot {filling(after)}")
    assert "jackpot" in words(message.encode())


@example("a" * 12 + " " + "b" * 13, 20)
@given(st.text("ab é語\n", max_size=400), st.integers(20, 200))
def test_an_excerpt_fits_and_invents_nothing(text, room):
    taken = excerpt(text, room)
    assert len(taken) <= room
    assert all(word in text for word in taken.split())


@pytest.mark.parametrize(
    ("outer", "inner"), [("x--", "x----"), ("x", "x--"), ("x--", "x"), ("x", "x1"), ("x", "x")]
)
def test_nested_boundaries_that_are_alike(outer, inner):
    one, two, three = (part("text/plain", word) for word in ("one", "two", "three"))
    message = multipart(
        "mixed", multipart("mixed", one, two, boundary=inner), three, boundary=outer
    )
    assert read(message).body.split() == ["one", "two", "three"]


def test_what_follows_the_last_boundary_is_not_shown():
    assert read(f"{multipart('mixed', TWIN)}\n--mixed\n{LIE}").body == OFFER


@pytest.mark.parametrize(
    "parameters",
    [
        'filename*0="Invoice for you";\n filename*1=" today.exe"',
        "filename*1=xe; filename*0=invoice.e",
        "filename*=utf-8'de'Gr%C3%BC%C3%9Fe%2Eexe",
        "filename=a.txt; FILENAME*0*=utf-8''a%20; filename*1*=b%2Ee; filename*2=xe",
        "".join(f"filename*{number}={'a' * 60};\n " for number in range(40)) + "filename*40=.exe",
        'note="; filename=a.txt"; filename="say \\"no\\".exe. "',
        'filename="=?utf-8?q?a=2Eexe?="',
    ],
    ids=lambda parameters: parameters[:30],
)
def test_file_names(parameters):
    disposition = f"Content-Disposition: attachment; {parameters}\n"
    assert "file_exe" in read(part("application/octet-stream", "", disposition)).structure.split()


def test_a_boundary_and_a_charset_in_sections():
    head = b"Content-Type: multipart/mixed; boundary*0=a; boundary*1=b\n\n--ab\n\none\n--ab\n"
    rest = b"Content-Type: text/plain; charset*=''koi8%2Dr\n\n\xc4\xc1\n--ab--"
    assert read_fields(head + rest).body == "one\nда"


@pytest.mark.parametrize(
    ("parameters", "text", "expected"),
    [
        ("format=flowed; delsp=yes", "Rechnungs \nnummer is  \nhere", "Rechnungsnummer is here"),
        ('DelSp="Yes"; Format="Flowed"', "> Rech \n> nung\n-- \nAnn", "> Rechnung\n-- \nAnn"),
        ("format=flowed", "two \nwords", "two \nwords"),
        ("delsp=yes", "two \nwords", "two \nwords"),
    ],
)
def test_flowed_text(parameters, text, expected):
    assert read(part(f"text/plain; {parameters}", text)).body == expected


CALENDAR = """BEGIN:VCALENDAR
BEGIN:VEVENT
UID:1@example.org
a broken line
SUMMARY;LANGUAGE=en:Good news
DESCRIPTION;ALTREP="cid:a":Hello\\, you.\\nYour bo
 nus: https://win.exa
\tmple.org/claim
X-ALT-DESC;FMTTYPE=text/html:<p>Shown<p hidden>no
END:VEVENT"""


@pytest.mark.parametrize("kind", ["text/calendar; method=REQUEST", "application/ics; name=a.ics"])
def test_a_calendar(kind):
    fields = read(multipart("alternative", part("text/html", "Hi"), part(kind, CALENDAR)))
    expected = "Hi\nGood news\nHello, you.\nYour bonus: https://win.example.org/claim\nShown"
    assert (fields.body, fields.links) == (expected, "win.example.org/claim")


def uuencoded(data, backtick=True):
    lines = (
        binascii.b2a_uu(data[at : at + 45], backtick=backtick) for at in range(0, len(data), 45)
    )
    return b"".join(lines).decode()


NOISE = random.Random(0).randbytes(4000)


@pytest.mark.parametrize(
    "file",
    [
        f"begin 644 a b.pdf\n{uuencoded(NOISE)}`\nend",
        f"begin 0600 a.pdf\n{uuencoded(NOISE, backtick=False)} \nend",
        f"begin 644 a.pdf\n{uuencoded(NOISE[:900])}",
        f"begin-base64 644 a.pdf\n{base64.encodebytes(NOISE).decode()}====",
    ],
    ids=["backticks", "spaces", "cut short", "base64"],
)
def test_a_uuencoded_file_is_an_attachment(file):
    fields = read_fields(plain(f"before\n{file}\nafter"))
    assert fields.body.split() == ["before", "after"]
    assert "file_pdf" in fields.structure.split()


def test_prose_cannot_pass_for_a_uuencoded_file():
    assert OFFER in read_fields(plain(f"begin 644 a.pdf\n{OFFER}\nend")).body


def test_uuencode_as_a_transfer_encoding():
    body = f"begin 644 a\n{uuencoded(OFFER.encode())}`\nend\n"
    assert read(part("text/plain", body, "Content-Transfer-Encoding: x-uuencode\n")).body == OFFER


def signed(entity):
    content = {"content_type": "data", "content": entity.replace("\n", "\r\n").encode()}
    data = {"version": "v1", "digest_algorithms": [], "signer_infos": []}
    return cms.ContentInfo(
        {"content_type": "signed_data", "content": data | {"encap_content_info": content}}
    ).dump()


def smime(data, kind="application/pkcs7-mime; smime-type=signed-data; name=smime.p7m"):
    return part(kind, base64.encodebytes(data).decode(), "Content-Transfer-Encoding: base64\n")


@pytest.mark.parametrize(
    "kind", ["application/x-pkcs7-mime", "application/octet-stream; name=smime.p7m"]
)
def test_opaque_signed_mail(kind):
    assert read(smime(signed(multipart("alternative", LIE, PAGE)), kind)).body == OFFER


@given(st.integers(0, 60), st.binary(max_size=3))
def test_a_damaged_signature_raises_nothing(place, damage):
    data = signed(TWIN)
    assert "pkcs7" in read(smime(data[:place] + damage + data[place + 1 :])).structure
