"""Every source opens its own message, or is refused."""

import gzip
import os

import pytest

from spamfilter.config import Config
from spamfilter.errors import MailboxError
from spamfilter.mailboxes import open_mailbox
from tests.support.folders import deliver, make_maildir, refile
from tests.support.mail import as_mbox, make_many

MAIL = make_many("ham", 3)
LABELLED = [b"X-Gmail-Labels: Spam\n" + raw for raw in MAIL]


def opened(path, **options):
    return open_mailbox(str(path), "", Config(), **options)


def contents(path, **options):
    return [mail.raw for mail in opened(path, **options).read()]


@pytest.mark.parametrize(
    ("files", "path"),
    [
        ({"a #1:2.mbox": as_mbox(MAIL)}, "a #1:2.mbox"),
        ({"in.gz": gzip.compress(as_mbox(MAIL))}, "in.gz"),
        ({"in": b"".join(b"\1\1\1\1\n%s\1\1\1\1\n" % raw for raw in MAIL)}, "in"),
        ({"all.mbox": as_mbox([MAIL[0], *LABELLED])}, "all.mbox#Spam"),
        ({"box/1": MAIL[0], "box/old": as_mbox(MAIL[1:])}, "box"),
        ({"box/cur/1:2,S": MAIL[0], "box/new/2": as_mbox(MAIL), "box/new/3": LABELLED[2]}, "box"),
    ],
    ids=["mbox", "gzip", "mmdf", "takeout", "folder", "maildir"],
)
def test_each_source_opens_that_message(tmp_path, monkeypatch, files, path):
    monkeypatch.chdir(tmp_path)
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    mails = list(opened(path).read())
    assert (len(mails), opened(path).is_single) == (3, False)
    for mail in mails:
        assert opened(mail.source, as_ham=True).is_single
        assert contents(mail.source, as_ham=True) == [mail.raw]


def test_a_number_that_has_passed_to_another_message_is_refused(tmp_path):
    path = tmp_path / "in"
    path.write_bytes(as_mbox(MAIL))
    first, second, third = (mail.source for mail in opened(path).read())
    read = MAIL[0].replace(b"\n\n", b"\nStatus: RO\nLines: 8\n\n", 1)
    path.write_bytes(as_mbox([read, MAIL[2]]))
    assert contents(first) == [read]
    assert contents(f"{path}:2") == [MAIL[2]]
    with pytest.raises(MailboxError, match="stale"):
        opened(second)
    for source in (third, f"{path}:0"):
        with pytest.raises(MailboxError, match="no message number"):
            opened(source)


def test_a_file_that_really_has_the_name_comes_first(tmp_path):
    (tmp_path / "in").write_bytes(as_mbox(MAIL))
    (tmp_path / "in:1").write_bytes(MAIL[2])
    assert contents(tmp_path / "in:1") == [MAIL[2]]


def test_a_maildir_file_is_found_under_new_flags_but_not_once_it_has_left(tmp_path):
    file = deliver(make_maildir(tmp_path, MAIL[1:]), MAIL[0])
    renamed = refile(file, flags="ST")
    assert contents(file) == [MAIL[0]]
    renamed = renamed.rename(str(renamed).replace(":2,ST", ",U=7:2,RS"))
    assert contents(file) == [MAIL[0]]
    renamed.unlink()
    with pytest.raises(MailboxError, match="no longer"):
        opened(file)


@pytest.mark.parametrize(
    ("content", "count"),
    [(b"", 0), (MAIL[0], 1), (as_mbox(MAIL[:1]), 1), (as_mbox(MAIL), 3)],
    ids=range(4),
)
def test_a_file_or_pipe_is_single_if_it_holds_one_message(tmp_path, content, count):
    (tmp_path / "in").write_bytes(content)
    reader, writer = os.pipe()
    os.write(writer, content)
    os.close(writer)
    for path in (tmp_path / "in", f"/dev/fd/{reader}"):
        box = opened(path, as_ham=True)
        assert box.is_single == (count == 1)
        assert [mail.raw for mail in box.read()] == MAIL[:count]
    os.close(reader)
    assert not opened(tmp_path).is_single
