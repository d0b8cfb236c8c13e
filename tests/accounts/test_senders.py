"""The lists of senders in rounds: Sent, the user's own server, labels and backups."""

import time
from email.utils import formatdate

import pytest

from spamfilter import SpamFilter
from spamfilter.accounts.rounds.outgoing import read_outgoing
from spamfilter.config import load_config
from spamfilter.engine.senders.backup import read_list_records
from spamfilter.errors import StoreError
from spamfilter.mailboxes import open_mailbox
from spamfilter.message.stamp import stamp
from tests.support.dovecot import PASSWORD, Dovecot
from tests.support.folders import command, deliver, make_maildir, refile
from tests.support.mail import make_many
from tests.support.senders import BOSS, PASS, RECEIVED, SERVER, mail_from, report, sent_to, trust

PEST = "pest@pests.example"


def allowed(*options):
    said = command("allow", *options)
    return [line.split()[0] for line in said.splitlines() if "No sender" not in line]


def received(label, count, *headers, start=0):
    lines = "".join(f"{line}\n" for line in (*headers, RECEIVED)).encode()
    return [lines + raw for raw in make_many(label, count, start)]


def make_account(path, ham=(), spam=(), sent=()):
    inbox = make_maildir(path, ham or make_many("ham", 60))
    make_maildir(inbox / ".Junk", spam or make_many("spam", 60))
    make_maildir(inbox / ".Sent", sent)
    return inbox


def trusted(home):
    with SpamFilter(home) as spam_filter:
        return set(spam_filter.trusted_servers())


@pytest.mark.parametrize(
    "raw",
    [
        sent_to(BOSS, "Auto-Submitted: auto-replied (vacation)"),
        sent_to(BOSS, "Precedence: bulk"),
        sent_to(BOSS, "X-Autoreply: yes"),
        sent_to(BOSS, "Content-Type: multipart/report; report-type=disposition-notification"),
        sent_to(BOSS, "Resent-From: me@home.example", sender="other@b.example"),
        sent_to(BOSS, subject="Automatic reply: Lunch"),
        sent_to(BOSS, subject="Out of Office: Lunch"),
        sent_to(BOSS, subject="unsubscribe"),
        sent_to(BOSS, subject="=?utf-8?q?Unsubscribe?= 8c1f"),
        sent_to(BOSS, subject="Re: Offer", body="Please remove me from this list."),
        sent_to(BOSS, subject="Re: Offer", body="STOP\n\nOn Monday they wrote:\n> Buy"),
        sent_to(BOSS, "Content-Transfer-Encoding: base64", body="dW5zdWJzY3JpYmU="),
        sent_to("news-unsubscribe@work.example"),
        sent_to("leave-8c1f@work.example"),
        sent_to("8c1f@unsub.work.example"),
        sent_to("undisclosed-recipients:;"),
    ],
)
def test_some_sent_mail_allows_nobody(raw):
    assert read_outgoing(raw, 0)[:2] == (["me@home.example"], [])


@pytest.mark.parametrize(
    "raw",
    [
        sent_to(BOSS, "Auto-Submitted: no"),
        sent_to(f'"Boss, <x@y.example>" <{BOSS}>', "Date: 99 Foo 99999999999"),
        sent_to(f"Team: {BOSS};", subject="Out of office next week?"),
        sent_to(BOSS, subject="Leave next week", body="Stop by when you can.\n> unsubscribe"),
    ],
)
def test_a_letter_allows_its_recipient(raw):
    assert read_outgoing(raw, 0).recipients == [BOSS]


def test_init_allows_those_written_to(tmp_path, home):
    ham = received("ham", 60, "Delivered-To: alias@home.example", report("dmarc=none"))
    sent = [
        sent_to(f"{BOSS}, Me <me+notes@home.example>", "Cc: ann@a.example", "Bcc: bob@b.example"),
        sent_to(f"me@work.example, alias@home.example, {PEST}"),
        sent_to("me@home.example", sender="me@work.example"),
    ]
    inbox = make_account(tmp_path / "Maildir", ham, [*make_many("spam", 60), mail_from(PEST)], sent)
    make_maildir(inbox / ".Drafts", [sent_to("draft@d.example")])
    said = command("init", inbox, "--yes")
    assert "written to: 3." in said
    assert f"ham when {SERVER} confirms" in said
    assert allowed() == ["ann@a.example", "bob@b.example", BOSS]
    deliver(inbox / ".Sent", sent_to("new@n.example"), "S")
    senders = [mail_from(BOSS, PASS), mail_from("new@n.example"), mail_from(PEST)]
    files = [deliver(inbox, raw.replace(b"ID: <", b"ID: <new")) for raw in senders]
    command("run")
    assert [file.exists() or any(inbox.glob(f"cur/{file.name}*")) for file in files] == [1, 1, 0]


def test_spam_learned_before_init_still_counts_as_junked(tmp_path):
    spam = [*make_many("spam", 60), mail_from(PEST)]
    inbox = make_account(tmp_path / "Maildir", spam=spam, sent=[sent_to(f"{PEST}, {BOSS}")])
    command("train", "--spam", inbox / ".Junk")
    command("init", inbox, "--yes")
    assert allowed() == [BOSS]


def test_junking_and_removing_last_until_the_next_letter(tmp_path, home, pass_days):
    letter = sent_to(f"{BOSS}, {PEST}", f"Date: {formatdate(time.time() - 60)}")
    inbox = make_account(tmp_path / "Maildir", sent=[letter])
    command("init", inbox, "--yes")
    file = deliver(inbox, mail_from(PEST, label="ham"))
    command("run")
    refile(file, inbox / ".Junk", "S")
    command("run")
    command("allow", "--remove", BOSS)
    (home / "sync.db").unlink()
    command("run")
    assert allowed() == []
    pass_days(1)
    deliver(inbox / ".Sent", sent_to(PEST, f"Date: {formatdate(time.time())}"), "S")
    command("run", "--dry-run")
    assert allowed() == []
    command("run")
    assert allowed() == [PEST]


def test_only_the_opening_of_new_sent_mail_is_downloaded(home):
    home.mkdir()
    (home / "config.toml").write_text(f'imap_password_command = "echo {PASSWORD}"\n')
    with Dovecot() as dovecot, dovecot.client("ann") as client:
        for folder in ("Sent", "Junk"):
            if not client.folder_exists(folder):
                client.create_folder(folder)
        for raw in received("ham", 6, report("dmarc=none")):
            client.append("INBOX", raw)
        client.append("Sent", sent_to(BOSS, body="A long letter.\n" * 100_000))
        client.append("Sent", sent_to(PEST, body="Unsubscribe"))
        client.append("Sent", b"To: bare@b.example\n\n")
        with open_mailbox(dovecot.url("ann"), str(home), load_config(str(home))) as inbox:
            command("init", dovecot.url("ann", ""), "--yes")
            assert 0 < inbox.downloaded < 50_000
        assert allowed() == ["bare@b.example", BOSS]
        assert trusted(home) == {SERVER}
        (home / "correspondents.txt").write_text("")
        client.append("Sent", sent_to("new@n.example"))
        command("run")
        assert allowed() == ["new@n.example"]
        client.select_folder("Sent")
        assert client.search("SEEN") == []


def reported(label, count, *servers):
    return [
        raw
        for place, server in enumerate(servers)
        for raw in received(
            label, count, *[report("spf=pass", server)] * bool(server), start=99 * place
        )
    ]


@pytest.mark.parametrize(
    ("ham", "spam", "expected"),
    [
        ([SERVER], [SERVER], {SERVER}),
        ([f"mx{n}.home.example" for n in range(3)], [SERVER], {"*.home.example"}),
        ([""], [SERVER], set()),
        (["lists.example"], [""], set()),
        (["lists.example", ""], ["lists.example"], set()),
        (["*"], ["*"], set()),
    ],
)
def test_init_trusts_only_a_name_on_nearly_all_mail(tmp_path, home, ham, spam, expected):
    inbox = make_account(tmp_path / "mail", reported("ham", 6, *ham), reported("spam", 6, *spam))
    command("init", inbox, "--yes")
    assert trusted(home) == expected


def test_a_server_without_a_name_is_found_until_an_account_has_none(tmp_path, home):
    nameless = "Authentication-Results: spf=pass smtp.mailfrom=a.example;dmarc=pass"
    mail = [received(label, 6, nameless) for label in ("ham", "spam")]
    command("init", make_account(tmp_path / "one", *mail), "--yes")
    assert trusted(home) == {"unnamed"}
    mail = [received(label, 6, start=50) for label in ("ham", "spam")]
    command("init", make_account(tmp_path / "two", *mail), "--yes")
    assert trusted(home) == set()


def test_a_lists_verdict_moves_mail_but_is_no_label(person, home, pass_days):
    trust(home, SERVER)
    command("allow", BOSS)
    good, bad = mail_from(PEST, label="ham"), mail_from(BOSS, PASS)
    files = [deliver(person.inbox, raw) for raw in (good, bad)]
    archived = mail_from(BOSS, PASS, number=901)
    deliver(person.archive, archived, "S")
    person.run()
    command("block", PEST)
    person.run()
    assert person.find(files[0], person.junk)
    assert person.find(files[1], person.inbox)
    pass_days(5)
    person.run()
    assert [person.held(raw) for raw in (good, bad, archived)] == [None] * 3
    assert "possibly good" not in dict(person.questions())


def test_blocked_mail_is_moved_without_a_model_and_never_learned(tmp_path, home, pass_days):
    command("block", PEST)
    inbox = make_maildir(tmp_path / "Maildir")
    with SpamFilter(home) as spam_filter:
        old = mail_from(PEST, label="ham")
        junk = make_maildir(inbox / ".Junk", [stamp(old, spam_filter.classify(old))])
    command("init", inbox, "--yes")
    deliver(inbox, mail_from(PEST, number=1))
    command("run")
    assert len(list(junk.glob("[cn][ue][rw]/*"))) == 2
    command("block", "--remove", PEST)
    pass_days(5)
    command("run")
    with SpamFilter(home) as spam_filter:
        assert spam_filter.status().spam == 0


def test_a_backup_carries_the_lists(tmp_path, home):
    ham = received("ham", 6, report("spf=pass"))
    sent = [sent_to(f"{BOSS}, gone@g.example")]
    command("init", make_account(tmp_path / "Maildir", ham, sent=sent), "--yes")
    command("allow", "@bank.example", "both@b.example")
    command("allow", "--remove", "gone@g.example")
    command("block", PEST)
    command("export", backup := tmp_path / "backup")
    there = "--home", tmp_path / "new"
    command("block", "both@b.example", *there)
    command("import", backup, *there)
    command("run", *there)
    assert allowed(*there) == ["@bank.example", BOSS]
    assert command("block", *there).split() == ["both@b.example", PEST]
    assert trusted(there[1]) == {SERVER}


@pytest.mark.parametrize(
    "record",
    [
        {"sender": "a@b.example\n@c.example", "list": "allowed"},
        {"sender": BOSS, "list": "other"},
        {"not correspondent": [BOSS, "own"]},
        {"server": 1},
    ],
)
def test_damaged_lists_in_a_backup_are_refused(record):
    with pytest.raises(StoreError, match="damaged"):
        read_list_records([record])
