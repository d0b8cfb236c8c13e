"""Marks, versions and notice of changes in local mail. Dovecot's part is tested under imap/."""

import os
import threading
from contextlib import closing

import pytest

from spamfilter.config import Config
from spamfilter.errors import MailboxError
from spamfilter.mailboxes import Mark, open_mailbox
from spamfilter.mailboxes.maildir import keywords
from tests.support.folders import deliver, make_maildir, refile, snapshot
from tests.support.mail import as_mbox, make_mail

MAIL = make_mail("ham", 1)


def opened(path):
    return open_mailbox(str(path), "", Config())


@pytest.mark.parametrize(
    ("headers", "marks"),
    [
        (b"Status: O\n", Mark.NONE),
        (b"Status: RO\r\nX-Status: AF\r\n", Mark.SEEN | Mark.ANSWERED | Mark.FLAGGED),
        (b"X-Status: FAILED\n", Mark.NONE),
        (b"X-Mozilla-Status: 1003\n", Mark.SEEN | Mark.ANSWERED),
        (b"X-Mozilla-Status: 0014\nX-Mozilla-Keys: nonjunk    \n", Mark.FLAGGED | Mark.NOT_JUNK),
        (b"X-Keywords: Work,\n $Junk\n", Mark.JUNK),
    ],
)
def test_marks_in_an_mbox(tmp_path, headers, marks):
    (tmp_path / "in").write_bytes(as_mbox([headers + MAIL + b"Status: R\nX-Keywords: $Unsure\n"]))
    assert [listed.marks for listed in opened(tmp_path / "in").listing()] == [marks]


def test_no_keyword_is_set_where_nothing_would_show_it(tmp_path):
    make_maildir(tmp_path / "maildir", [MAIL])
    (tmp_path / "mbox").write_bytes(as_mbox([MAIL]))
    before = snapshot(tmp_path)
    for box in (opened(tmp_path / "maildir"), opened(tmp_path / "mbox")):
        box.mark([box.listing()[0].key], Mark.UNSURE)
    assert snapshot(tmp_path) == before


def test_dovecots_lock_is_obeyed_until_it_is_stale(tmp_path, monkeypatch):
    monkeypatch.setattr(keywords, "WAIT_SECONDS", 0.05)
    box = opened(make_maildir(tmp_path, [MAIL]))
    (tmp_path / "dovecot-keywords").write_text("0 Work\n2 Home\n")
    (tmp_path / "dovecot-uidlist.lock").touch()
    keys = [box.listing()[0].key]
    with pytest.raises(MailboxError, match="Another program"):
        box.mark(keys, Mark.UNSURE)
    os.utime(tmp_path / "dovecot-uidlist.lock", (0, 0))
    box.mark(keys, Mark.UNSURE)
    assert (tmp_path / "dovecot-keywords").read_text() == "0 Work\n1 $Unsure\n2 Home\n"
    assert box.listing() == [(keys[0], Mark.SEEN | Mark.UNSURE)]
    assert not list(tmp_path.glob("*.lock"))


def test_flags_that_changed_since_the_listing_are_heeded(tmp_path):
    inbox, junk = make_maildir(tmp_path / "in"), make_maildir(tmp_path / "junk")
    (inbox / "dovecot-keywords").write_text("0 $Unsure\n")
    files = [deliver(inbox, MAIL, "") for _ in range(2)]
    box = opened(inbox)
    keyworded, trashed = (listed.key for listed in box.listing())
    refile(files[0], flags="Sa")
    box.unmark([keyworded], Mark.UNSURE)
    refile(files[1], flags="T")
    assert box.move([trashed], opened(junk)) == {}
    assert box.listing() == [(keyworded, Mark.SEEN)]


def test_no_letter_is_taken_from_another_keyword(tmp_path):
    box = opened(make_maildir(tmp_path, [MAIL]))
    (tmp_path / "dovecot-keywords").write_text("".join(f"{n} word{n}\n" for n in range(26)))
    before = snapshot(tmp_path)
    box.mark([box.listing()[0].key], Mark.UNSURE)
    assert snapshot(tmp_path) == before


def test_a_maildir_that_has_just_changed_has_no_version(tmp_path, monkeypatch):
    changed = deliver(make_maildir(tmp_path), MAIL).parent.stat().st_ctime
    monkeypatch.setattr("time.time", lambda: changed + 1)
    assert opened(tmp_path).version() is None
    monkeypatch.setattr("time.time", lambda: changed + 3)
    assert opened(tmp_path).version()


def test_an_mbox_is_watched_even_after_it_is_replaced(tmp_path):
    path = tmp_path / "in"
    path.write_bytes(as_mbox([MAIL]))
    with closing(opened(path).changes(threading.Event(), 1)) as changes:
        assert next(changes)
        (tmp_path / "draft").write_bytes(as_mbox([MAIL]))
        (tmp_path / "draft").rename(path)
        assert next(changes)
        with path.open("ab") as file:
            file.write(as_mbox([MAIL]))
        assert next(changes)
        (tmp_path / "neighbour").touch()
        assert not all(next(changes) for _ in range(2))
