"""Awkward mail is scored, learned and stamped, and its other bytes stay."""

import pytest

from spamfilter import SpamFilter
from spamfilter.message.stamp import stamp
from tests.support.invariants import SEPARATOR, SPAM
from tests.support.mail import make_many

STAMP = b"X-Spamfilter: spam; probability=0.9999\nX-Spam-Flag: YES\n"
AWKWARD = {
    "folded multipart": b"Content-Type: multipart/mixed;\n\tboundary=b\n\n--b\nA: b\n\nx\n--b--\n",
    "our words in the body": b"Subject: hi\n\nX-Spam-Flag: YES\nX-Spamfilter: ham\n",
    "similar names": b"X-Spam-Flagged: a\nX-Spamfilter-Id: b\nTo: c\n X-Spam-Flag: d\n\nx\n",
    "no blank line": b"Subject: hi\nand the body at once\n",
    "no body": b"Subject: hi\n",
    "no headers": b"\nonly a body\n",
    "no final newline": b"Subject: hi",
    "NUL and bare CR": b"Subject: a\0b\rc\n\nd\0e\rf\r",
    "very short": b"x",
    "image only": b"Content-Type: image/gif\nContent-Transfer-Encoding: base64\n\nR0lGODlh\n",
    "very large": b"Subject: big\n\n" + b"many words in a row\n" * 1_000_000,
}


@pytest.mark.parametrize("name", AWKWARD)
def test_the_stamp_goes_on_top_and_nothing_else_changes(name):
    raw = AWKWARD[name]
    assert stamp(raw, SPAM) == STAMP + raw
    assert stamp(SEPARATOR + raw, SPAM) == SEPARATOR + STAMP + raw


def test_the_stamp_ends_in_crlf_if_the_mail_does():
    raw = b"Subject: hi\r\n\r\nbody\r\n"
    assert stamp(raw, SPAM) == STAMP.replace(b"\n", b"\r\n") + raw


def test_forged_stamps_go():
    raw = b"x-SPAM-flag : NO\nSubject: hi\nX-SPAMFILTER:\n\tham;\n probability=0\n\nbody\n"
    assert stamp(raw, SPAM) == STAMP + b"Subject: hi\n\nbody\n"


@pytest.mark.parametrize("name", AWKWARD)
def test_it_is_scored_and_learnable(name):
    raw = AWKWARD[name]
    with SpamFilter() as spam_filter:
        spam_filter.learn(make_many("ham", 5), make_many("spam", 5))
        before = spam_filter.classify(raw)
        assert before.reason is None
        assert spam_filter.learn(spam=[raw]).new == 1
        assert spam_filter.classify(raw).score > before.score
