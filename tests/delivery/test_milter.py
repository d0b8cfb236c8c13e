"""The milter protocol, with no sockets."""

import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamfilter.delivery import limits, milter
from spamfilter.results import Result
from tests.support.daemon import MILTER_GREETING, milter_message, milter_packet
from tests.support.invariants import check_milter, parse_milter

MAIL = b"Subject: one\n two\nx-spam-flag: YES\nX-SPAM-FLAG: YES\nX-Spamfilter: ham\n\nbody\n"
CONTINUE = milter_packet(b"c")


def parse(*pieces):
    return parse_milter(pieces)


PACKETS = st.one_of(
    st.sampled_from([MILTER_GREETING, milter_message(MAIL)]),
    st.builds(milter_packet, st.sampled_from([*map(str.encode, "ODCHLBBNEAKQ?")]), st.binary()),
    st.binary(max_size=6),
)


@given(st.lists(PACKETS, max_size=12).map(b"".join))
def test_input_whole_and_a_byte_at_a_time_give_the_same_result(data):
    check_milter(data)


@given(st.lists(st.text("a\r\n", max_size=4).map(str.encode)))
def test_line_ends_do_not_depend_on_where_packets_are_cut(parts):
    message = parse(*(milter_packet(b"B", part) for part in parts), milter_packet(b"E"))[-1]
    assert message.raw == b"\n" + b"".join(parts).replace(b"\r\n", b"\n")


def test_one_connection_carries_many_messages_and_an_abort_drops_one():
    aborted = milter_packet(b"L", b"X-Spam-Flag\0YES\0") + milter_packet(b"A")
    agreed, first, second = parse(
        MILTER_GREETING, milter_message(MAIL), aborted, milter_message(b"To: a\n\nb\n")
    )
    assert agreed == milter_packet(b"O", struct.pack(">III", 6, 0x11, 0x8A3C5))
    assert first == (MAIL, {"X-Spam-Flag": 2, "X-Spamfilter": 1}, "4F2A1", None)
    assert second == (b"To: a\n\nb\n", {}, "4F2A1", None)


def test_a_server_that_can_skip_nothing_gets_a_reply_to_each_step():
    greeting = milter_packet(b"O", struct.pack(">III", 2, 0x3F, 0))
    events = parse(greeting, *(milter_packet(step.encode(), b"a\0b\0") for step in "CHMRLNB"))
    assert events == [milter_packet(b"O", struct.pack(">III", 2, 0x11, 0))] + [CONTINUE] * 7


def test_forged_stamps_go_last_first_and_ours_lands_on_top():
    message = parse(MILTER_GREETING, milter_message(MAIL))[-1]
    assert milter.verdict_packets(message, Result("spam", 1.0, 20.0)) == b"".join(
        [
            milter_packet(b"m", b"\0\0\0\2X-Spam-Flag\0\0"),
            milter_packet(b"m", b"\0\0\0\1X-Spam-Flag\0\0"),
            milter_packet(b"m", b"\0\0\0\1X-Spamfilter\0\0"),
            milter_packet(b"i", b"\0\0\0\0X-Spam-Flag\0YES\0"),
            milter_packet(b"i", b"\0\0\0\0X-Spamfilter\0spam; probability=1.0000\0"),
            CONTINUE,
        ]
    )


def test_a_message_over_the_limit_still_loses_its_forged_stamps(monkeypatch):
    monkeypatch.setattr(limits, "MAX_REQUEST_BYTES", 20)
    _, large, small = parse(MILTER_GREETING, milter_message(MAIL), milter_message(b"To: a\n\nb"))
    assert (large.raw, large.reason, large.old_stamps.total()) == (b"", "too-large", 3)
    assert small.reason is None


@pytest.mark.parametrize("data", [b"EHLO example.org\r\n", b"\0\0\0\0"])
def test_other_protocols_are_refused(data):
    assert parse(data) == ["not a milter packet"]
