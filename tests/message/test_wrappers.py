"""The mail inside reports and forwards. All of it is model-written."""

import base64

import pytest

from spamfilter.message.wrappers import forwarded, original

OFFER = b"From: robin@example.org\nSubject: Prize\n\nClaim your prize.\n"
NOTE = b"Content-Type: text/plain\n\nSee below."


def multipart(*parts, kind=b"mixed"):
    boundary = b"b%d" % sum(map(len, parts))
    head = b'From: kim@example.org\nContent-Type: multipart/%s; boundary="%s"\n' % (kind, boundary)
    return head + b"".join(b"\n--%s\n%s" % (boundary, p) for p in parts) + b"\n--%s--\n" % boundary


def attached(raw, kind=b"message/rfc822"):
    return b"Content-Type: %s\n\n%s" % (kind, raw)


def report(raw, kind=b"message/rfc822; x-spam-type=original"):
    return multipart("\nDiese Nachricht ist möglicherweise Spam.".encode(), attached(raw, kind))


@pytest.mark.parametrize(
    "wrapped",
    [
        report(OFFER),
        report(OFFER, b"text/plain; x-spam-type=original"),
        report(OFFER, b'message/rfc822;\n\tx-spam-type="original"'),
        report(OFFER).replace(b"\n", b"\r\n"),
        report(report(OFFER)),
        report(OFFER).rpartition(b"\n--")[0],
        b"From robin@example.org Mon May  4 10:00:00 2026\n" + report(OFFER),
    ],
)
def test_a_report_gives_its_original(wrapped):
    assert original(wrapped) == OFFER
    assert forwarded(wrapped) == []


@pytest.mark.parametrize(
    "raw",
    [
        b"",
        OFFER,
        OFFER + b"Content-Type: message/rfc822; x-spam-type=original\r\n",
        multipart(NOTE, attached(OFFER)),
        multipart(NOTE, attached(report(OFFER))),
        report(b""),
    ],
)
def test_other_mail_is_its_own_original(raw):
    assert original(raw) is raw


def test_a_forward_gives_each_attached_message_whole():
    inner_forward = multipart(NOTE, attached(OFFER))
    saved = b'Content-Type: application/octet-stream; name="Prize.EML"\n'
    saved += b"Content-Transfer-Encoding: base64\n\n" + base64.encodebytes(OFFER)
    forward = multipart(NOTE, attached(inner_forward), saved)
    assert forwarded(forward) == [inner_forward, OFFER]
    assert forwarded(multipart(forward, NOTE, kind=b"signed")) == [inner_forward, OFFER]
    assert forwarded(report(forward)) == [inner_forward, OFFER]
    assert forwarded(multipart(b"\n" + OFFER, kind=b"digest")) == [OFFER]


def test_a_complaint_is_a_forward_and_a_bounce_is_not():
    def notice(kind):
        return multipart(NOTE, attached(b"A: b\n", kind), attached(OFFER), kind=b"report")

    assert forwarded(notice(b"message/feedback-report")) == [OFFER]
    assert forwarded(notice(b"message/delivery-status")) == []
    assert forwarded(OFFER) == []
