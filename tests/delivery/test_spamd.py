"""The spamd protocol, with no sockets."""

import re
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamfilter.delivery import limits, spamd
from spamfilter.delivery.limits import Memory, MessageBuffer, RefusedError
from spamfilter.results import Result
from tests.support.daemon import spamd_request
from tests.support.invariants import SPAM, check_spamd, parse_spamd

MAIL = b"Subject: hello\nx-spam-flag: YES\n\nbody\n"


def reply(verb, result=SPAM, version=(1, 5), cutoff=0.99, raw=MAIL):
    return b"".join(spamd.verdict_reply(spamd.Request(verb, version, {}, raw), result, cutoff))


@st.composite
def requests(draw):
    """Good requests, and the same with a few bytes changed, cut off or added."""
    raw, headers = draw(st.binary(max_size=200)), ["User: pat"]
    if draw(st.booleans()):
        raw, headers = zlib.compress(raw * 20), ["Compress: zlib"]
    data = bytearray(spamd_request(draw(st.sampled_from(spamd.VERBS)), raw, *headers))
    for _ in range(draw(st.integers(0, 2))):
        at = draw(st.integers(0, len(data)))
        data[at : at + draw(st.integers(0, 30))] = draw(st.binary(max_size=3))
    return bytes(data)


@given(requests() | st.binary())
def test_input_whole_and_a_byte_at_a_time_give_the_same_result(data):
    check_spamd(data)


@given(st.binary(), st.binary(), st.booleans())
def test_the_message_comes_through_and_what_follows_is_ignored(raw, extra, compressed):
    sent = [zlib.compress(raw), "Compress: zlib"] if compressed else [raw]
    assert parse_spamd([spamd_request("PROCESS", *sent) + extra]).message == raw


def test_without_a_length_the_message_runs_to_the_end():
    request = parse_spamd([b"CHECK SPAMC/1.2\nUSER:pat\n\n", MAIL])
    assert request == ("CHECK", (1, 2), {"user": "pat"}, MAIL)


def test_a_compressed_message_of_many_steps_comes_through():
    raw = b"a" * (4 * spamd.EXPANSION_STEP_BYTES + 1)
    assert (
        parse_spamd([spamd_request("CHECK", zlib.compress(raw), "Compress: zlib")]).message == raw
    )


@pytest.mark.parametrize(
    ("data", "refusal"),
    [
        (b"GET / HTTP/1.1\r\n\r\n", "bad request line"),
        (b"DANCE SPAMC/1.5\r\n\r\n", "bad request line"),
        (b"CHECK SPAMC/1.5\r\nno colon\r\n\r\n", "bad header line"),
        (b"CHECK SPAMC/1.5\r\nContent-length: -1\r\n\r\n", "bad Content-length"),
        (b"CHECK SPAMC/1.5\r\nContent-length: 99999999999\r\n\r\n", "too-large"),
        (b"CHECK SPAMC/1.5\r\n" + b"A: b\r\n" * 2000, "request headers are too long"),
        (spamd_request("CHECK", MAIL)[:-1], "request is cut short"),
        (spamd_request("CHECK", MAIL, "Compress: lzma"), "unknown compression"),
        (spamd_request("CHECK", MAIL, "Compress: zlib"), "bad compressed message"),
        (
            spamd_request("CHECK", zlib.compress(MAIL)[:-3], "Compress: zlib"),
            "compressed message is cut short",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_requests_are_refused(data, refusal):
    assert parse_spamd([data]) == refusal


def test_expansion_is_bounded():
    packed = zlib.compress(bytes(limits.MAX_REQUEST_BYTES + 1), 1)
    assert parse_spamd([spamd_request("CHECK", packed, "Compress: zlib")]) == "too-large"


def test_large_messages_share_one_allowance_and_small_ones_need_none(monkeypatch):
    monkeypatch.setattr(limits, "SHARED_BYTES", 1000)
    memory = Memory()
    first, second = MessageBuffer(memory), MessageBuffer(memory)
    first.add(bytes(limits.OWN_BYTES + 1000))
    second.add(bytes(limits.OWN_BYTES))
    with pytest.raises(RefusedError, match="busy"):
        second.add(b"x")
    first.release()
    second.add(bytes(1000))


def test_replies_byte_for_byte():
    ok, spam = b"SPAMD/1.1 0 EX_OK\r\n", b"Spam: True ; 9.2100 / 4.5951\r\n\r\n"
    report = b"spam; probability=0.9999\n"
    head = b"X-Spamfilter: " + report + b"X-Spam-Flag: YES\nSubject: hello\n\n"
    assert reply("CHECK") == ok + spam
    assert reply("REPORT", version=(1, 2)) == ok + spam + report
    for verb, body in {
        "SYMBOLS": b"SPAMFILTER_SPAM",
        "REPORT": report,
        "REPORT_IFSPAM": report,
        "HEADERS": head,
        "PROCESS": head + b"body\n",
    }.items():
        assert reply(verb) == ok + b"Content-length: %d\r\n" % len(body) + spam + body
    assert b"Content-length: 0\r\n" in reply("REPORT_IFSPAM", Result("ham", 0.0, -9.0))


@given(
    st.sampled_from(["ham", "unsure", "spam"]),
    st.floats(-1e6, 1e6),
    st.floats(0.5, 1) | st.sampled_from([0.5, 1.0]),
)
def test_exim_reaches_our_verdict_from_the_two_numbers(verdict, score, cutoff):
    line = reply("CHECK", Result(verdict, 0.5, score), cutoff=cutoff)
    points, threshold = re.search(rb" ; (-?\d+\.\d+) / (\d+\.\d+)\r\n", line).groups()
    assert (float(points) >= float(threshold)) == (verdict == "spam")


@pytest.mark.parametrize(
    ("headers", "label"),
    [
        ({"message-class": "spam", "set": "local,remote"}, "spam"),
        ({"message-class": "ham", "set": "local", "remove": "remote"}, "ham"),
        ({"remove": "local"}, None),
    ],
)
def test_tell(headers, label):
    assert spamd.told_label(spamd.Request("TELL", (1, 5), headers)) == label


@pytest.mark.parametrize("headers", [{}, {"set": "local"}, {"set": "local", "remove": "local"}])
def test_an_unclear_tell_is_refused(headers):
    with pytest.raises(RefusedError):
        spamd.told_label(spamd.Request("TELL", (1, 5), headers))
