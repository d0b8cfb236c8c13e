"""The commands from end to end, on an account in a real Dovecot."""

import os
import pty
import re
import subprocess
import time
from functools import partial
from unittest import mock

import pytest
from imapclient import SEEN

from spamfilter import SpamFilter
from spamfilter.accounts.rounds import fetching, round, survey
from spamfilter.accounts.rounds.copies import DAY_SECONDS
from spamfilter.accounts.rounds.rules import JUNK_DAYS
from spamfilter.message.identity import identity
from spamfilter.results import Learned
from tests.support.dovecot import PASSWORD
from tests.support.folders import command, deliver, snapshot
from tests.support.mail import make_mail, make_many
from tests.support.person import HAM, SPAM, UNSURE, Person
from tests.support.programs import SPAMFILTER, spamfilter


def fill(client, folder, messages):
    crlf = (raw.replace(b"\n", b"\r\n") for raw in messages)
    client.multiappend(folder, [{"msg": raw, "flags": [SEEN]} for raw in crlf])


def unread(client, folder):
    client.select_folder(folder)
    found = client.fetch(client.search("UNSEEN"), ["BODY.PEEK[]"])
    return {identity(got[b"BODY[]"]): uid for uid, got in found.items()}


@pytest.mark.usefixtures("password_command")
def test_init_filter_rescue_sync_filter(dovecot, user, client):
    fill(client, "INBOX", make_many("ham", 120))
    fill(client, "Junk", make_many("spam", 120))
    fill(client, "Trash", make_many("spam", 5, start=500))
    said = spamfilter("init", dovecot.url(user, ""), "--yes").stdout.decode()
    assert "Learned 240 new" in said
    assert f"spam goes to {dovecot.url(user, 'Junk')}" in said

    arrivals = [make_mail("ham", 900), make_mail("spam", 900), make_mail("spam", 901)]
    ham, spam, wanted = map(identity, arrivals)
    for raw in arrivals:
        client.append("INBOX", raw)
    filter_inbox = ("filter", dovecot.url(user), "--move-spam-to", dovecot.url(user, "Junk"))
    spamfilter(*filter_inbox)
    assert unread(client, "INBOX").keys() == {ham}
    assert unread(client, "Junk").keys() == {spam, wanted}
    assert b"Learned 0 new and relabelled 0" in spamfilter("sync").stdout

    client.move([unread(client, "Junk")[wanted]], "INBOX")
    spamfilter(*filter_inbox)
    assert unread(client, "INBOX").keys() == {ham, wanted}
    assert b"you overturned 1 " in spamfilter("sync").stdout
    with SpamFilter() as spam_filter:
        assert spam_filter.learned([ham, spam, wanted]) == [None, None, Learned("ham", "firm")]
    spamfilter(*filter_inbox)
    assert unread(client, "INBOX").keys() == {ham, wanted}


def bodies_fetched(dovecot, user, runs):
    """Dovecot logs a count as each connection ends."""
    for _ in range(500):
        counts = re.findall(rf"imap\({user}\).*body_count=(\d+)", dovecot.log())
        if len(counts) == runs:
            break
        time.sleep(0.02)
    return list(map(int, counts))


@pytest.mark.usefixtures("password_command")
def test_each_message_is_downloaded_once(dovecot, user, client, home, monkeypatch):
    fill(client, "INBOX", make_many("ham", 60))
    fill(client, "Junk", make_many("spam", 60))
    assert "A trial learned" in command("init", dovecot.url(user, ""), "--yes")
    assert not list(home.glob("waiting/*"))
    for raw in (HAM, UNSURE, SPAM):
        client.append("INBOX", raw)
    assert "Moved 1 spam" in command("run")
    assert "Waiting, with no label yet: 3" in command("run")
    kept = [home / "waiting", *home.glob("waiting/*")]
    assert [path.stat().st_mode & 0o077 for path in kept] == [0] * 4

    later = time.time() + JUNK_DAYS * DAY_SECONDS
    monkeypatch.setattr(time, "time", lambda: later)
    assert "Learned 2 new" in command("run")
    assert [path.name for path in home.glob("waiting/*")] == [identity(UNSURE).hex()]
    assert [count for count in bodies_fetched(dovecot, user, 5) if count] == [120, 3]
    client.select_folder("INBOX")
    assert len(client.search(["KEYWORD", "$Unsure"])) == 1


@pytest.mark.usefixtures("password_command")
def test_a_large_account_is_learned_newest_first_within_a_budget(
    dovecot, user, client, monkeypatch
):
    messages = make_many("ham", 30)
    fill(client, "INBOX", messages)
    monkeypatch.setattr(round, "open_round", partial(round.open_round, backlog=10))
    monkeypatch.setattr(survey, "_TURN_MESSAGES", 5)
    assert "for later rounds: 20" in command("init", dovecot.url(user, ""), "--yes")
    with SpamFilter() as spam_filter:
        held = spam_filter.learned(list(map(identity, messages)))
    assert list(map(bool, held)) == [False] * 20 + [True] * 10

    monkeypatch.setattr(fetching, "DAILY_DOWNLOAD_BYTES", 10 * len(messages[0]))
    client.append("INBOX", HAM)
    said = command("run")
    assert "for later rounds: 20" in said and "no label yet: 1" in said
    monkeypatch.setattr(fetching, "DAILY_DOWNLOAD_BYTES", 1)
    tomorrow = time.time() + DAY_SECONDS
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    assert "for later rounds: 19" in command("run")


@pytest.mark.usefixtures("password_command")
def test_an_interrupted_init_keeps_what_it_has_downloaded(dovecot, user, client, monkeypatch):
    fill(client, "INBOX", make_many("ham", 10))
    with monkeypatch.context() as patch:
        patch.setattr(SpamFilter, "teach", mock.Mock(side_effect=KeyboardInterrupt))
        command("init", dovecot.url(user, ""), "--yes", status=130)
    assert "Learned 10 new" in command("run")
    assert sum(bodies_fetched(dovecot, user, 3)) == 10


@pytest.mark.usefixtures("password_command")
def test_sync_survives_renumbering(dovecot, user, client):
    messages = make_many("ham", 6)
    client.create_folder("Kept")
    fill(client, "Kept", messages)
    spamfilter("sync", "--ham", dovecot.url(user, "Kept"))
    spamfilter("forget", "-", stdin=messages[0])
    client.delete_folder("Kept")
    client.create_folder("Kept")
    fill(client, "Kept", [HAM, *messages])
    said = command("sync")
    assert "Learned 0 new and relabelled 0" in said and "no label yet: 1" in said


@pytest.mark.usefixtures("password_command")
def test_sync_refuses_a_mistyped_folder_and_lists_the_real_ones(dovecot, user):
    assert b"/Junk" in spamfilter("sync", "--spam", dovecot.url(user, "Jnuk"), status=1).stderr


def test_a_refused_password_is_reported_once_and_stops_no_other_account(
    dovecot, user, home, tmp_path
):
    person = Person(tmp_path, home)
    (home / "config.toml").write_text(f'imap_password_command = "echo {PASSWORD}"\n')
    command("init", dovecot.url(user, ""), "--yes")
    (home / "config.toml").write_text('imap_password_command = "echo wrong"\n')
    file = deliver(person.inbox, SPAM)
    said = command("run", status=1)
    assert (said.count("spamfilter: "), "--stop" in said) == (1, False)
    assert person.find(file, person.junk)


def test_a_typed_password_is_asked_once_and_neither_shown_nor_stored(dovecot, user, client, home):
    fill(client, "Junk", make_many("spam", 2))
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [SPAMFILTER, "sync", "--ham", dovecot.url(user), "--spam", dovecot.url(user, "Junk")],
        stdin=theirs,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as run:
        assert run.stderr.read(12) == b"Password for"
        os.write(ours, f"{PASSWORD}\n".encode())
        try:
            said = b"".join(run.communicate(timeout=60))
        finally:
            os.close(ours)
            os.close(theirs)
    assert b"Learned 2 new" in said
    stored = [content for content, _ in snapshot(home).values()]
    assert not any(PASSWORD.encode() in text for text in [said, *stored])
