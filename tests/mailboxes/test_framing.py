"""Splitting an mbox, and writing one that splits the same way."""

import io
import json
import mailbox

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamfilter.errors import MailboxError
from spamfilter.mailboxes import framing
from spamfilter.mailboxes.framing import frame, split_mbox

SEPARATOR = b"From ann@example.org Mon Jan  1 00:00:00 2024\n"
FIRST = b"Subject: one\n\nfirst\n"
SECOND = b"Subject: two\n\nsecond\n"

lines = st.sampled_from(
    [
        *(SEPARATOR, b"From -\n", b"From here\n", b">From there\n", b"Subject: x\n"),
        *(b"\n", b"\r\n", b"\r", b"\0\xff", b"text", b"x" * 700 + b"\n"),
    ]
)
lengths = st.integers(0, 800).map(lambda length: b"Content-Length: %d\n\n" % length)


def split(data):
    return [raw for _, _, raw in split_mbox(io.BytesIO(data).read)]


@pytest.mark.parametrize(
    "separator",
    [
        SEPARATOR,
        b"From - Mon Jan  1 00:00:00 2024\n",
        b"From \n",
        b"From -\n",
        b"From MAILER-DAEMON\n",
        b"From 1844@xxx\n",
        b"From  Mon Jan  1 00:00:00 2024\n",
        b"From ann at example.org  Mon Jan  1 00:00:00 2024\n",
        b"From j\xf6rg@example.org Mon Jan 01 00:00:00 2024\n",
        b"From 17@xxx Mon Jan 01 00:00:00 +0000 2024\r\n",
        b"From ann Mon Jan  1 00:00 MET DST 2024\n",
        b"From ann Mon Jan  1 00:00:00 2024 -0500\n",
        b'From "ann lee"@example.org Mon Jan  1 00:00:00 2024 remote from uucp\n',
        b"From ann@example.org Mon, 1 Jan 2024 00:00:00 +0000\n",
        b"From ann@example.org 2024-01-01T00:00:00Z\n",
    ],
)
def test_separators_as_programs_write_them(separator):
    assert split(separator + FIRST + b"\n" + separator + SECOND + b"\n") == [FIRST, SECOND]


@pytest.mark.parametrize(
    "line",
    [
        b"\nFrom the top, then.\n",
        b"\nFrom Paris with thanks\nYear: 1963\n",
        b"\nFrom 10:00 to 11:30 on 1 May 2024\nPlace: here\n",
        b"\nFrom Mon Jan  1 00:00:00 2024 we are closed.\n\n",
        b"\nFrom ann@example.org\nwho writes well\n",
        SEPARATOR + b"is how the log starts\n",
    ],
)
def test_an_unquoted_body_line_does_not_split(line):
    assert split(SEPARATOR + FIRST + line + b"\n" + SEPARATOR + SECOND) == [FIRST + line, SECOND]


@pytest.mark.parametrize("separator", [SEPARATOR, b"From - \n"])
def test_the_blank_line_may_be_missing(separator):
    assert split(separator + FIRST + separator + SECOND) == [FIRST, SECOND]


def test_a_message_without_headers_is_still_its_own_message():
    messages = [FIRST, b"\xff\0 no headers\n", b"", SECOND]
    assert split(b"".join(SEPARATOR + raw + b"\n" for raw in messages)) == messages


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
@pytest.mark.parametrize("following", [[], [SECOND]])
def test_content_length_covers_an_enclosed_mbox(newline, following):
    body = (b"see:\n\n" + SEPARATOR + FIRST).replace(b"\n", newline)
    outer = b"content-length: %d" % len(body) + newline * 2 + body
    messages = [outer, *following]
    assert split(b"".join(SEPARATOR + raw + newline for raw in messages)) == messages


@pytest.mark.parametrize("length", [0, 3, 30, 5000, 9_999_999_999])
def test_a_wrong_content_length_is_ignored(length):
    wrong = b"Content-Length: %d\n" % length + FIRST
    assert split(SEPARATOR + wrong + b"\n" + SEPARATOR + SECOND) == [wrong, SECOND]


@given(st.lists(lines | lengths, max_size=30), st.integers(1, 900))
def test_entries_tile_the_input_however_it_arrives(parts, step):
    data = SEPARATOR + b"".join(parts)
    stream = io.BytesIO(data)
    entries = list(split_mbox(lambda _: stream.read(step)))
    assert entries == list(split_mbox(io.BytesIO().read, data))
    ends = [offset for offset, _, _ in entries[1:]] + [len(data)]
    assert entries[0][0] == 0
    for (offset, separator, raw), end in zip(entries, ends, strict=True):
        assert data[offset:end] in [separator + raw + blank for blank in (b"", b"\n", b"\r\n")]


@given(st.lists(st.tuples(lines, st.lists(lines, max_size=8).map(b"".join)), max_size=5))
def test_what_is_written_splits_back_here_and_in_python(tmp_path_factory, mails):
    path = tmp_path_factory.mktemp("framed") / "mbox"
    path.write_bytes(b"".join(frame(separator, raw) for separator, raw in mails))
    quoted = [(b"\n" + raw).replace(b"\nFrom ", b"\n>From ") for _, raw in mails]
    expected = [(raw if raw.endswith(b"\n") else raw + b"\n")[1:] for raw in quoted]
    assert split(path.read_bytes()) == expected
    theirs = mailbox.mbox(path)
    assert [theirs.get_bytes(key) for key in theirs.iterkeys()] == expected
    theirs.close()


def test_an_endless_line_is_refused_after_few_reads():
    sizes = []
    with pytest.raises(MailboxError, match="over the limit of 32 MiB"):
        list(split_mbox(lambda size: sizes.append(size) or b"x" * size, SEPARATOR, limit=32 << 20))
    assert len(sizes) < 8


def test_a_long_mbox_is_read_a_block_at_a_time():
    stream = io.BytesIO((SEPARATOR + FIRST + b"x" * 5000 + b"\n\n") * 2000)
    for offset, _, _ in split_mbox(stream.read):
        assert stream.tell() - offset < 2 * framing.BLOCK_BYTES


@pytest.mark.parametrize("name", ["content-length", "issue1189"])
def test_offsets_match_mimekit(corpus, name):
    folder = corpus("format-samples") / "mimekit" / "mbox"
    expected = json.loads((folder / f"{name}.unix-offsets.json").read_text("utf-8-sig"))
    data = (folder / f"{name}.mbox.txt").read_bytes()
    for (offset, separator, raw), theirs in zip(
        split_mbox(io.BytesIO(data).read), expected, strict=True
    ):
        assert (offset, offset + len(separator)) == (
            theirs["mboxMarkerOffset"],
            theirs["beginOffset"],
        )
        # Where a Content-Length stops short of the last line's end, we keep the line whole.
        assert raw.removesuffix(b"\n") == data[
            theirs["beginOffset"] : theirs["endOffset"]
        ].removesuffix(b"\n")
