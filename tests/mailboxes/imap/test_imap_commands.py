"""The commands from end to end, on an account in a real Dovecot."""

import os
import pty
import re
import subprocess
import time

import pytest
from imapclient import SEEN

from spamfilter import SpamFilter
from spamfilter.message.identity import identity
from tests.support.dovecot import PASSWORD
from tests.support.folders import snapshot
from tests.support.mail import make_mail, make_many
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
    assert f"filter {dovecot.url(user)} --move-spam-to {dovecot.url(user, 'Junk')}" in said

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
        assert spam_filter.labels([ham, spam, wanted]) == [None, None, "ham"]
    spamfilter(*filter_inbox)
    assert unread(client, "INBOX").keys() == {ham, wanted}


@pytest.mark.usefixtures("password_command")
def test_sync_fetches_only_what_is_new_and_survives_renumbering(dovecot, user, client):
    def bodies_fetched(runs):
        """Dovecot logs a count as each connection ends."""
        for _ in range(500):
            counts = re.findall(rf"imap\({user}\).*body_count=(\d+)", dovecot.log())
            if len(counts) == runs:
                break
            time.sleep(0.02)
        return list(map(int, counts))

    messages = make_many("ham", 6)
    client.create_folder("Kept")
    fill(client, "Kept", messages[:5])
    spamfilter("sync", "--ham", dovecot.url(user, "Kept"))
    fill(client, "Kept", messages[5:])
    assert b"Learned 1 new" in spamfilter("sync").stdout
    spamfilter("sync")
    fill(client, "Kept", [make_mail("ham", 800)])
    spamfilter("filter", dovecot.url(user, "Kept"), "--move-spam-to", dovecot.url(user, "Junk"))
    assert bodies_fetched(5) == [0, 5, 1, 0, 1]

    spamfilter("forget", "-", stdin=messages[0])
    client.delete_folder("Kept")
    client.create_folder("Kept")
    fill(client, "Kept", [make_mail("ham", 900), *messages])
    assert b"Learned 1 new and relabelled 0" in spamfilter("sync").stdout


@pytest.mark.usefixtures("password_command")
def test_sync_refuses_a_mistyped_folder_and_lists_the_real_ones(dovecot, user):
    assert b"/Junk" in spamfilter("sync", "--spam", dovecot.url(user, "Jnuk"), status=1).stderr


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
