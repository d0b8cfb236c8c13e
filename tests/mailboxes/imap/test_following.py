"""Marks, versions, downloads and waiting: what following an account rests on."""

import threading
from contextlib import closing

import pytest
from imapclient import ANSWERED, DELETED, FLAGGED, SEEN

from spamfilter.errors import MailboxError
from spamfilter.mailboxes import LoginRefusedError, Mark
from spamfilter.mailboxes.imap import waiting
from spamfilter.mailboxes.maildir import folder as maildir
from tests.support.folders import make_maildir
from tests.support.mail import make_many

MAIL = [raw.replace(b"\n", b"\r\n") for raw in make_many("ham", 7)]
MARKED = {
    (): Mark.NONE,
    (SEEN, ANSWERED): Mark.SEEN | Mark.ANSWERED,
    (FLAGGED, "Work"): Mark.FLAGGED,
    ("$Junk", "Junk"): Mark.JUNK,
    ("NonJunk",): Mark.NOT_JUNK,
    ("$notjunk", SEEN): Mark.NOT_JUNK | Mark.SEEN,
    ("$Unsure",): Mark.UNSURE,
}
PLAIN_SERVER = ("CONDSTORE", "QRESYNC", "ESEARCH", "UNSELECT", "IDLE")


def keys_of(mailbox):
    return [listed.key for listed in mailbox.listing()]


def flags(client, folder="INBOX"):
    client.select_folder(folder, readonly=True)
    found = client.fetch(client.search(), ["FLAGS", "BODY.PEEK[]"]).values()
    return {got[b"BODY[]"]: set(got[b"FLAGS"]) - {rb"\Recent"} for got in found}


@pytest.fixture(params=["imap", "plain imap", "maildir"])
def folder(request, dovecot, proxy, user, client, opened):
    """Opens one of the user's folders: over IMAP, or as the Maildir that Dovecot is serving."""
    if request.param == "plain imap":
        proxy.hide(*PLAIN_SERVER)
    for name in ("INBOX", "Junk"):
        client.select_folder(name)
    if request.param == "maildir":
        return lambda name="": opened(dovecot.maildir(user) / (name and f".{name}"))
    return lambda name="INBOX": opened(proxy.url(user, name))


def test_marks_are_listed_in_order_of_arrival(client, folder):
    for raw, names in zip(MAIL, MARKED, strict=True):
        client.append("INBOX", raw, names)
    assert [listed.marks for listed in folder().listing()] == list(MARKED.values())


def test_the_mail_program_sees_our_keyword_come_and_go(client, folder):
    client.append("INBOX", MAIL[0], [SEEN, "Work", "Junk"])
    client.append("INBOX", MAIL[1])
    inbox = folder()
    keys = keys_of(inbox)
    inbox.mark(keys, Mark.UNSURE)
    assert flags(client) == {MAIL[0]: {SEEN, b"Work", b"Junk", b"$Unsure"}, MAIL[1]: {b"$Unsure"}}
    inbox.unmark(keys[1:], Mark.UNSURE)
    inbox.unmark(keys, Mark.JUNK)
    assert flags(client) == {MAIL[0]: {SEEN, b"Work", b"$Unsure"}, MAIL[1]: set()}
    assert keys_of(inbox) == keys


def test_moved_mail_keeps_its_keywords_and_tells_its_new_key(client, folder):
    client.append("Junk", MAIL[0], ["Other", "Home"])
    client.append("INBOX", MAIL[1], [SEEN, "Work", "Home"])
    inbox, junk = folder(), folder("Junk")
    (key,) = keys_of(inbox)
    moved = inbox.move([key], junk)
    assert flags(client, "Junk") == {
        MAIL[0]: {b"Other", b"Home"},
        MAIL[1]: {SEEN, b"Work", b"Home"},
    }
    assert moved == {key: keys_of(junk)[1]}


def test_keywords_go_to_a_maildir_and_back(client, opened, tmp_path):
    client.append("INBOX", MAIL[0], [SEEN, FLAGGED, "$Forwarded", "Work", "2024"])
    before = flags(client)
    inbox, local = opened(), opened(make_maildir(tmp_path / "local"))
    inbox.move(keys_of(inbox), local)
    assert flags(client) == {}
    local.move(keys_of(local), inbox)
    assert flags(client) == before


def test_the_version_changes_when_the_listing_does_and_only_then(client, folder, monkeypatch):
    monkeypatch.setattr(maildir, "SETTLING_SECONDS", -1)
    client.multiappend("INBOX", [{"msg": raw, "flags": [SEEN]} for raw in MAIL[:3]])
    client.select_folder("INBOX")
    inbox = folder()
    versions = [inbox.version()]
    for change in [
        lambda: client.add_flags([1], [FLAGGED]),
        lambda: (client.remove_flags([1], [FLAGGED]), client.add_flags([2], [FLAGGED])),
        lambda: client.add_flags([1], ["$NotJunk"]),
        lambda: client.add_flags([3], [DELETED]),
        lambda: (client.expunge(), client.append("INBOX", MAIL[3], [SEEN])),
    ]:
        threading.Event().wait(0.02)  # A tick of the file system's clock.
        change()
        versions.append(inbox.version())
        list(inbox.read())
        assert inbox.version() == versions[-1]
    assert len(set(versions)) == len(versions)


@pytest.mark.parametrize(("hidden", "most"), [((), 1500), (PLAIN_SERVER, 4000)])
def test_a_version_costs_little_however_much_mail_there_is(client, proxy, opened, hidden, most):
    mail = [{"msg": b"Subject: x\r\n", "flags": [SEEN] if n % 20 else []} for n in range(1000)]
    client.multiappend("INBOX", mail)
    if hidden:
        proxy.hide(*hidden)
    opened().version()
    assert proxy.received < most


def test_downloads_are_foretold_and_counted(client, proxy, user, opened):
    client.multiappend("INBOX", MAIL)
    inbox = opened()
    keys = keys_of(inbox)
    assert inbox.download_sizes(keys) == dict(zip(keys, map(len, MAIL), strict=True))
    before = inbox.downloaded, proxy.received
    assert len(list(inbox.read(keys))) == len(MAIL)
    counted = opened(proxy.url(user, "Junk")).downloaded - before[0]
    assert counted == proxy.received - before[1]
    assert sum(map(len, MAIL)) < counted < 1.1 * sum(map(len, MAIL))


def test_a_source_names_one_message_until_it_is_stale(client, proxy, user, opened):
    name = "Odd;UID=1"
    client.create_folder(name)
    client.multiappend(name, MAIL[:3])
    whole = opened(proxy.url(user, name))
    second = list(whole.read())[1]
    assert (whole.is_single, whole.source(second.key)) == (False, second.source)
    for path in (second.source, f"{whole.name};UID=2", f"{whole.name}/;uid=2"):
        assert opened(path).is_single
        assert list(opened(path).read()) == [second]
    for uid in (0, 4, 9_999_999_999):
        with pytest.raises(MailboxError, match="no message with UID"):
            opened(f"{whole.name};UID={uid}")
    opened().listing()
    client.delete_folder(name)
    client.create_folder(name)
    client.multiappend(name, MAIL[3:])
    with pytest.raises(MailboxError, match="stale"):
        opened(second.source)


def test_waiting_ends_with_a_change_or_a_stop(client, folder, monkeypatch):
    monkeypatch.setattr(waiting, "POLL_SECONDS", 0.05)
    stop = threading.Event()
    with closing(folder().changes(stop, 30)) as changes:
        assert next(changes)
        client.append("INBOX", MAIL[0])  # While the caller is busy.
        assert next(changes)
        (arrival := threading.Timer(0.1, client.append, ["INBOX", MAIL[1]])).start()
        assert next(changes)
        arrival.join()
        threading.Timer(0.3, stop.set).start()
        assert all(changes)


def test_waiting_over_tls(dovecot, user, client, opened, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(dovecot.certificate))
    inbox = opened(f"imaps://{user}@127.0.0.1:{dovecot.imaps_port}")
    with closing(inbox.changes(threading.Event(), 20)) as changes:
        assert next(changes)
        (arrival := threading.Timer(0.2, client.append, ["INBOX", MAIL[0]])).start()
        assert next(changes)
        arrival.join()


def test_waiting_reports_quiet(folder):
    with closing(folder().changes(threading.Event(), 0.1)) as changes:
        assert [next(changes), next(changes)] == [True, False]


def test_news_that_comes_with_the_start_of_idle_is_not_missed(proxy, opened):
    proxy.rewrite(rb"\A\+ idling\r\n", rb"\g<0>* 1 EXISTS\r\n")
    stop = threading.Event()
    with closing(opened().changes(stop, 30)) as changes:
        deadline = threading.Timer(10, stop.set)
        deadline.start()
        assert [next(changes), next(changes)] == [True, True]
        deadline.cancel()


def test_waiting_survives_a_cut_but_never_repeats_a_refused_password(proxy, opened):
    with closing(opened().changes(threading.Event(), 30)) as changes:
        assert next(changes)
        proxy.cut()
        assert next(changes)
        proxy.answer(rb" LOGIN ", b"TAG NO [AUTHENTICATIONFAILED] No\r\n")
        proxy.cut()
        with pytest.raises(LoginRefusedError):
            next(changes)
    assert sum(b" LOGIN " in line for line in proxy.commands) == 3
