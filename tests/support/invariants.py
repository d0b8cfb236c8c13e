"""What must hold for any bytes at all. Property tests and `scripts/fuzz` both call these."""

import io
import re
from itertools import pairwise

from spamfilter.delivery import milter, spamd
from spamfilter.delivery.limits import Memory, MessageBuffer, RefusedError
from spamfilter.features.spelling import spell_tokens
from spamfilter.features.vectors import vectorize
from spamfilter.mailboxes.framing import frame, split_mbox
from spamfilter.message.arrival import arrival_time
from spamfilter.message.identity import identity
from spamfilter.message.markup import read_html
from spamfilter.message.stamp import stamp
from spamfilter.results import Result
from tests.support.tokens import read_fields

SPAM = Result("spam", 0.9999, 9.21)
HAM = Result("ham", 0.0001, -9.21)
SEPARATOR = b"From sender@example.com Mon Jan  1 00:00:00 2024\n"
_OURS = re.compile(rb"(?i)x-spam(?:filter|-flag)[ \t]*:")


def _without_stamps(raw):
    """Take our headers out a line at a time, sharing no code with the stamp."""
    kept, removed, in_headers, in_stamp = [], 0, True, False
    for line in io.BytesIO(raw):
        in_headers = in_headers and line not in (b"\n", b"\r\n")
        opens = in_headers and bool(_OURS.match(line))
        in_stamp = opens or (in_stamp and line.startswith((b" ", b"\t")))
        removed += opens
        if not in_stamp:
            kept.append(line)
    return b"".join(kept), removed


def check_stamp(raw):
    stamped = stamp(raw, SPAM)
    # The stamp goes below opening indented lines, so it must end the last if nothing else does.
    if re.fullmatch(rb"(?:From (?![ \t]*:)[^\n]*\n)?(?:[ \t][^\n]*\n)*[ \t][^\n]*", raw):
        raw += b"\r\n" if stamped.endswith(b"\r\n") else b"\n"
    assert _without_stamps(stamped) == (_without_stamps(raw)[0], 2)
    assert stamp(stamped, SPAM).replace(b"\r", b"") == stamped.replace(b"\r", b"")
    assert _without_stamps(stamp(stamped, HAM)) == (_without_stamps(raw)[0], 1)


def check_reading(raw):
    fields = read_fields(raw)
    assert set(vectorize([fields]).tokens.tolist()) == set(spell_tokens(fields, None))
    assert len(identity(raw)) == 16
    assert 0 <= arrival_time(raw) < 2**63
    crlf = raw.replace(b"\n", b"\r\n")
    assert (read_fields(crlf), identity(crlf)) == (fields, identity(raw))


def check_html(data):
    markup = data.decode(errors="replace")
    page = read_html(markup)
    assert len(page.text) <= len(markup) + 2
    escaped = read_html(markup.replace("&", "&amp;").replace("<", "&lt;"))
    assert (escaped.text.strip(), escaped.tags) == (markup.strip(), [])


def _split(data, size):
    stream = io.BytesIO(data)
    return list(split_mbox(lambda _: stream.read(size)))


def check_mbox(data):
    mbox = SEPARATOR + data
    entries = _split(mbox, len(mbox))
    assert entries == _split(mbox, 61)
    offsets = [offset for offset, _, _ in entries]
    assert offsets[0] == 0
    for (start, end), (_, separator, raw) in zip(
        pairwise([*offsets, len(mbox)]), entries, strict=True
    ):
        assert mbox[start:end] in [separator + raw + gap for gap in (b"", b"\n", b"\r\n")]
    # A sender's Content-Length may reach over a later message, and then is rightly believed.
    if b"content-length" not in data.lower():
        assert len(_split(frame(SEPARATOR, data) * 2, 4096)) == 2


def _bytewise(data):
    return [data[at : at + 1] for at in range(len(data))]


def parse_spamd(pieces):
    """Return the request, or the text of its refusal."""
    buffer = MessageBuffer(Memory())
    parser = spamd.RequestParser(buffer)
    try:
        request = next(filter(None, map(parser.feed, [*filter(None, pieces), b""])))
        return spamd.expand(request, buffer) if request.is_compressed else request
    except RefusedError as error:
        return str(error)


def check_spamd(data):
    request = parse_spamd([data])
    assert request == parse_spamd(_bytewise(data))
    if isinstance(request, spamd.Request) and request.verb in spamd.SCORING_VERBS:
        try:
            reply = b"".join(spamd.verdict_reply(request, SPAM, 0.99))
        except RefusedError:
            assert (request.verb, b"\0" in request.message) == ("HEADERS", True)
            return
        head, _, body = reply.partition(b"\r\n\r\n")
        if length := re.search(rb"Content-length: (\d+)", head):
            assert int(length[1]) == len(body)


def parse_milter(pieces):
    """Return the packets and messages, and last the text of any refusal."""
    parser, events = milter.MilterParser(MessageBuffer(Memory())), []
    try:
        for piece in pieces:
            for event in parser.feed(piece):
                events.append(event)
    except RefusedError as error:
        events.append(str(error))
    return events


def check_milter(data):
    events = parse_milter([data])
    assert events == parse_milter(_bytewise(data))
    for event in events:
        if isinstance(event, milter.HeldMail):
            assert milter.verdict_packets(event, SPAM).endswith(b"\0\0\0\1c")


CHECKS = {
    "mbox": check_mbox,
    "stamp": check_stamp,
    "mime": check_reading,
    "html": check_html,
    "spamd": check_spamd,
    "milter": check_milter,
}

# The grammar that inputs are built from: hypothesis joins these, and the fuzzer splices them in.
_MAIL = [
    *(b"\n", b"\n\n", b"\r\n", b"\r", b" ", b"\t", b":", b"\0", b"\xff", b"\xef\xbb\xbf", b"word"),
    *(SEPARATOR, b"From ", b">From ", b"From :", b"Subject: ", b"X-Spamfilter:", b"x-spam-flag :"),
]
_HTML = [
    *(b"<", b">", b"</", b"<p>", b"<a ", b"<!--", b"-->", b"<style>", b"</style>", b"<script"),
    *(b"=", b'"', b"'", b"&", b"&amp;", b"&#x", b"&#55296;", b"word", "e\u0301\u200b語".encode()),
    *(b"<table>", b"<td", b"</table>", b"<p", b"<font", b"</font>", b"<img alt", b" hidden"),
    *(b"<style>", b"</style>", b" class=a", b" style=", b"@media", b".a", b"{", b"}", b";", b"["),
    *(b"display:none", b"color:", b"background:", b"font:", b"rgb(", b"#fff", b"0", b"!important"),
]
_MIME = [
    *(b"Content-Type: text/calendar\n", b"BEGIN:VEVENT\nSUMMARY", b"begin 644 a\n", b"utf-7"),
    *(b"Content-Type: multipart/alternative; boundary=b\n", b"; name*0*=", b"+2AA-"),
    *(b"Content-Type: multipart/mixed; boundary=b\n", b"\n--b\n", b"\n--b--\n"),
    *(b"Content-Type: message/rfc822\n", b"Content-Type: text/html", b"; charset=", b"; name="),
    *(b"Content-Transfer-Encoding: base64\n", b"Content-Transfer-Encoding: quoted-printable\n"),
    *(b"utf-16", b"iso-2022-jp", b"gb2312", b"\x1b$B", b"=?utf-8?b?", b"=?x?q?", b"?=", b"=E9"),
    *(b"Received: by host; ", b"Date: ", b"1 Jan 2024 10:00:00 +0100", b"9" * 20),
]
PIECES = {
    "mbox": [*_MAIL, b"From - \n", b"Content-Length: 5\n\n", b"x" * 500],
    "stamp": _MAIL,
    "mime": _MAIL + _HTML + _MIME,
    "html": _HTML,
    "spamd": [
        *(f"{verb} SPAMC/1.5\r\n".encode() for verb in spamd.VERBS),
        *(b"Content-length: 4\r\n", b"Compress: zlib\r\n", b"\r\n", b"x\x9cK\x04\0\0b\0b", *_MAIL),
    ],
    "milter": [
        (len(packet)).to_bytes(4) + packet
        for packet in (
            *(b"O\0\0\0\6\0\0\1\xff\0\x1f\xff\xff", b"DEi\0A1\0", b"LX-Spam-Flag\0YES\0"),
            *(b"LSubject\0a\r\n b\0", b"N", b"Bword\r", b"B\n", b"E", b"A", b"Q"),
        )
    ],
}
