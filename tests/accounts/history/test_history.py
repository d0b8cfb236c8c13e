"""`history`: what it shows, the sources that it prints, and its bounds."""

import json
import os
import re
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from datetime import date, timedelta

import pytest

from spamfilter import SpamFilter
from spamfilter.accounts.history import database, recording
from spamfilter.accounts.history.acts import MAX_NAMED_LESSONS
from spamfilter.accounts.history.summary import last_month
from spamfilter.config import Config
from spamfilter.errors import ConfigError, MailboxError, StoreError
from spamfilter.message.identity import identity
from tests.delivery.test_learning import obey
from tests.support.folders import command, deliver, make_maildir, refile
from tests.support.mail import as_mbox, make_mail, make_many
from tests.support.person import HAM, SPAM, UNSURE, stamped
from tests.support.programs import SPAMFILTER, spamfilter
from tests.support.sorted_mail import SortedMail, history, local_folders
from tests.support.year import record_year


def numbered(label, count):
    """Return messages by their subjects."""
    return {
        f"{label} {n}": re.sub(rb"Subject: .*", b"Subject: %s %d" % (label.encode(), n), raw)
        for n, raw in enumerate(make_many(label, count, 900))
    }


def deeds(entries, *more):
    return [tuple(each[name] for name in ("action", "verdict", "why", *more)) for each in entries]


def assert_sources_name(mail, messages):
    entries = history()
    assert {each["subject"] for each in entries} == messages.keys()
    for each in entries:
        assert mail.identities(each["source"]) == [identity(messages[each["subject"]])]


def test_it_tells_what_was_judged_moved_and_learned(make_sorted):
    mail = make_sorted("maildir")
    mail.deliver(HAM, UNSURE, SPAM)
    mail.sort()
    mail.drag(SPAM, mail.junk, mail.inbox)
    mail.sort()
    mail.sort()
    assert deeds(history(), "act", "standing", "destination") == [
        ("judged", "ham", "score", 1, None, None),
        ("judged", "unsure", "score", 1, None, None),
        ("moved", "spam", "score", 1, None, mail.junk),
        ("learned", "ham", "moved", 2, "firm", None),
    ]
    said = command("history")
    assert f"Moved to {mail.junk} as spam" in said and "as firm ham: you moved it" in said


@pytest.mark.parametrize("is_followed", [True, False], ids=["run", "filter"])
def test_each_source_names_its_message_after_every_move(make_sorted, kind, is_followed):
    mail, messages = make_sorted(kind, is_followed), numbered("spam", 3) | numbered("ham", 2)
    mail.deliver(*messages.values())
    mail.sort()
    assert_sources_name(mail, messages)
    mail.drag(messages["spam 0"], mail.junk, mail.inbox)
    mail.sort()
    assert_sources_name(mail, messages)
    source = history("--subject", "spam 1")[0]["source"]
    assert "spam 1" in command("explain", source)
    assert "1 new" in command("train", "--spam", source)
    assert "Forgot 1" in command("forget", source)
    command("undo", 1)
    assert_sources_name(mail, messages)
    source = history("--subject", "ham 0")[0]["source"]
    if kind != "old imap":  # There it is only marked as deleted.
        mail.remove(messages["ham 0"], mail.inbox)
        with pytest.raises(MailboxError, match="moved or deleted"):
            command("explain", source)


@pytest.mark.parametrize("kinds", [("maildir", "mbox"), ("mbox", "maildir")], ids=str)
def test_sources_and_undo_cross_between_kinds_of_mailbox(home, tmp_path, kinds):
    (inbox, _), (_, junk) = (local_folders(tmp_path / kind, kind) for kind in kinds)
    mail, messages = SortedMail(home, inbox, junk, is_followed=False), numbered("spam", 2)
    mail.deliver(*make_many("spam", 30), to=mail.junk)
    mail.deliver(*messages.values())
    mail.sort()
    assert_sources_name(mail, messages)
    command("undo")
    mail.sort()
    assert_sources_name(mail, messages)
    assert list(map(mail.places, messages.values())) == [["inbox"]] * 2


def test_a_training_names_few_lessons_and_counts_many(tmp_path, monkeypatch):
    (tmp_path / "many").write_bytes(as_mbox(make_many("ham", MAX_NAMED_LESSONS + 1)))
    (tmp_path / "few").write_bytes(as_mbox(make_many("spam", 2)))
    monkeypatch.chdir(tmp_path)
    command("train", "--ham", "many", "--spam", "few")
    command("train", "--spam", "few")
    command("forget", "few:2")
    spamfilter("train", "--ham", "-", stdin=HAM)
    monkeypatch.chdir("/")
    many, _, second, forgot, piped = entries = history()
    assert deeds(entries, "command", "count") == [
        ("learned", "ham", "mailbox", "train", MAX_NAMED_LESSONS + 1),
        *[("learned", "spam", "mailbox", "train", 1)] * 2,
        ("forgot", "spam", "named", "forget", 1),
        ("learned", "ham", "named", "train", 1),
    ]
    assert (many["source"], piped["source"]) == (str(tmp_path / "many"), "")
    assert second["subject"] in command("explain", forgot["source"])


def test_it_says_who_taught_what(home):
    with SpamFilter() as spam_filter:
        spam_filter.learn(make_many("ham", 30), make_many("spam", 30))
    obey(home, (SPAM, "spam", "ann"), (HAM, "ham", "bob"), (UNSURE, "ham", ""))
    bogofilter = SPAMFILTER.with_name("spamfilter-bogofilter")
    subprocess.run([bogofilter, "-s"], input=make_mail("spam", 901), check=True)
    assert [(each["command"], each["teacher"], each["verdict"]) for each in history()] == [
        ("serve", "ann", "spam"),
        ("serve", "bob", "ham"),
        ("serve", None, "ham"),
        ("bogofilter", None, "spam"),
    ]
    assert "serve, taught by ann" in command("history", "--taught-by", "ann")
    (bobs,) = history("--taught-by", "bob")
    for _ in range(2):
        command("undo")
    with pytest.raises(ConfigError, match="nothing to undo"):
        command("undo")
    assert "Took back 1 label" in command("undo", bobs["act"])
    command("forget", "--taught-by", "ann")
    assert deeds(history("--limit", 1)) == [("forgot", "spam", "withdrawn")]


def test_it_says_when_a_list_decided(make_sorted):
    mail = make_sorted("maildir")
    command("block", "@team.example.org")
    mail.deliver(HAM)
    mail.sort()
    assert deeds(history()) == [("moved", "spam", "blocked")]
    assert "as spam: the sender is blocked" in command("history")
    command("undo")
    mail.sort()
    assert (mail.places(HAM), mail.held(HAM)) == (["inbox"], None)


def test_filters(make_sorted, pass_days):
    mail = make_sorted("maildir")
    mail.deliver(b"From: =?utf-8?q?=C3=89mile?= <e@Bank.example>\nSubject: 100% Stra\xc3\x9fe\n\nx")
    mail.sort()
    pass_days(3)
    mail.deliver(SPAM, HAM)
    mail.sort()
    tomorrow = date.today() - timedelta(2)

    def found(*options):
        return [each["verdict"] for each in history("--limit", 9, *options)]

    assert found() == ["unsure", "ham", "spam"]
    for options in (
        ("--sender", "émile"),
        ("--sender", "bank.EXAMPLE"),
        ("--subject", "% STRASSE"),
        ("--until", tomorrow),
        ("--verdict", "unsure", "--limit", 1),
    ):
        assert found(*options) == ["unsure"]
    assert found("--since", tomorrow, "--verdict", "spam") == found("--limit", 1) == ["spam"]
    assert found("--subject", "_") == found("--sender", "\udcff'") == []
    assert "nothing that matches" in command("history", "--subject", "_")


def test_the_summary_counts_what_the_reader_saw(person, home, pass_days):
    missed, rescued, _ = (deliver(person.inbox, r) for r in (UNSURE, SPAM, make_mail("spam", 901)))
    person.run()
    pass_days(14)
    refile(missed, person.junk)
    refile(person.find(rescued, person.junk), person.inbox)
    deliver(person.inbox, HAM)
    # Delivery let it through, and it was junked before any round met it.
    deliver(person.junk, stamped(make_mail("spam", 902), "ham"), "S")
    person.run()
    weeks = [tuple(week.values())[1:] for week in history("--summary")]
    assert weeks == [(3, 1, 1, 1), (0, 0, 0, 0), (2, 0, 1, 0)]
    assert "#" * 10 + "!" * 10 + "." * 10 in command("history", "--summary")
    assert last_month(str(home), Config()) == (5, 1, 2, 1)
    pass_days(20)
    assert last_month(str(home), Config()) == (2, 0, 1, 0)


def test_text_from_mail_and_odd_file_names_stay_text(home, tmp_path):
    inbox = make_maildir(tmp_path / os.fsdecode(b'caf\xe9 "\x1b[2J\n'))
    subject = "=?utf-8?q?=1B[2J=C2=9B=E2=80=AE=0A=00'=22=F0=9F=92=B0?=" + " long" * 9000
    file = deliver(inbox, f"From: \xff\x1b]0;x\nSubject: {subject}\n\nx".encode("latin-1"))
    command("train", "--spam", inbox)
    assert spamfilter("history").stdout.decode().replace("\n", "").isprintable()
    (entry,) = map(json.loads, spamfilter("history", "--json").stdout.decode("ascii").splitlines())
    assert entry["source"] == str(file)
    assert "'\"💰 long" in entry["subject"] and len(entry["subject"]) == 200


def test_it_is_private_and_can_be_switched_off(person, home):
    assert stat.S_IMODE((home / "history.db").stat().st_mode) == 0o600
    (home / "config.toml").write_text("history_days = 0\n")
    assert "history_days is 0" in command("history")
    deliver(person.inbox, SPAM)
    person.run()
    assert not (home / "history.db").exists()
    with pytest.raises(ConfigError, match="history_days is 0"):
        command("undo")


def test_old_entries_are_hidden_and_then_leave_no_trace(person, home, pass_days):
    deliver(person.inbox, UNSURE)
    person.run()
    (home / "config.toml").write_text("history_days = 7\n")
    pass_days(8)
    assert history() == [] and b"zebra" in (home / "history.db").read_bytes()
    deliver(person.inbox, SPAM)
    person.run()
    assert len(history()) == 1 and b"zebra" not in (home / "history.db").read_bytes()


def test_past_its_size_the_oldest_go(home, monkeypatch):
    monkeypatch.setattr(recording, "MAX_BYTES", 1_000_000)
    record_year(home, 5000, rounds=50)
    acts = [each["act"] for each in history()]
    assert 1_000_000 > (home / "history.db").stat().st_size - 100_000 > 800_000
    assert sorted(set(acts)) == list(range(acts[0], 51)) and len(acts) > 3000


@pytest.mark.parametrize("fault", ["damaged", "locked", "newer"])
def test_a_history_that_cannot_be_written_stops_nothing(person, home, monkeypatch, fault):
    monkeypatch.setattr(database, "WAIT_SECONDS", 0.01)
    spam, unsure = deliver(person.inbox, SPAM), deliver(person.inbox, UNSURE)
    with closing(sqlite3.connect(home / "history.db")) as other:
        if fault == "damaged":
            (home / "history.db").write_bytes(b"nonsense" * 1000)
        else:
            other.execute("BEGIN EXCLUSIVE" if fault == "locked" else "PRAGMA user_version = 9")
        assert "not in the history" in command("run")
        assert "not in the history" in command("train", "--ham", unsure)
        assert obey(home, (HAM, "ham", "ann")) == ["new"]
        assert last_month(str(home), Config()) is None
        with pytest.raises(StoreError, match=fault):
            command("history")
    assert person.find(spam, person.junk) and person.held(UNSURE) == "firm ham"


def test_reading_creates_nothing_and_needs_no_numpy(home):
    code = "import sys; from spamfilter.cli.commands import app; "
    code += "app(['history'], standalone_mode=False); assert 'numpy' not in sys.modules"
    done = subprocess.run([sys.executable, "-c", code], check=True, stdout=subprocess.PIPE)
    assert b"nothing to show" in done.stdout and not home.exists()
