"""IMAP folders, against a real Dovecot."""

import logging
import socket
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from imapclient import DELETED, SEEN

from spamfilter.config import Config
from spamfilter.errors import ConfigError, MailboxError
from spamfilter.mailboxes import Mark, open_mailbox
from spamfilter.mailboxes.imap import folder as imap
from spamfilter.mailboxes.imap.address import Account, parse_address
from spamfilter.system.home import find_home
from tests.support.dovecot import PASSWORD, Dovecot
from tests.support.folders import make_maildir
from tests.support.mail import make_many
from tests.support.programs import free_port, require

CONFIG = Config(imap_password_command=f"echo {PASSWORD}")
MAIL = [raw.replace(b"\n", b"\r\n") for raw in make_many("ham", 7)]


def read(url, config=CONFIG):
    with open_mailbox(url, find_home(), config) as mailbox:
        return [mail.raw for mail in mailbox.read()]


def flags(client, folder="INBOX"):
    client.select_folder(folder, readonly=True)
    found = client.get_flags(client.search())
    return [set(each) - {rb"\Recent"} for each in found.values()]


def renumber(dovecot, user):
    command = ["mailbox", "update", "-u", user, "--uid-validity", "12345", "INBOX"]
    subprocess.run([require("doveadm"), "-c", dovecot.config, *command], check=True)


@pytest.mark.parametrize(
    ("address", "user", "host", "port", "folder"),
    [
        ("imaps://me@Mail.Example.org", "me", "mail.example.org", 993, "INBOX"),
        ("imaps://me@example.org@host/inbox/", "me@example.org", "host", 993, "INBOX"),
        ("imap://me%40x@[::1]:1143/[Gmail]/All Mail", "me@x", "::1", 1143, "[Gmail]/All Mail"),
        ("imap://me@host/C%23 #1? a@b:c", "me", "host", 143, "C# #1? a@b:c"),
    ],
)
def test_addresses(address, user, host, port, folder):
    account, parsed_folder = parse_address(address)
    assert (*account[1:], parsed_folder) == (user, host, port, folder)


NAMES = st.text(st.characters(exclude_categories=["C"]), min_size=1)


@given(NAMES, NAMES.filter(lambda name: not name.endswith("/") and name.upper() != "INBOX"))
def test_a_name_opens_the_same_folder_again(user, folder):
    account = Account("imaps", user, "host", 993)
    assert parse_address(account.url(folder)) == (account, folder)


@pytest.mark.parametrize(
    "address",
    [
        "imaps://me:hunter2@host/INBOX",
        "imaps://me:hunter2/x@host/INBOX",
        "imaps://me:a@hunter2@host",
        "imaps://me:hunter2",
        "imaps://me@host:99999/hunter2",
        "imaps://me@host/hunter2%0D%0Aa DELETE INBOX",
    ],
)
def test_bad_addresses_are_refused_unechoed(address):
    with pytest.raises(ConfigError) as error:
        parse_address(address)
    assert "hunter2" not in str(error.value)


def test_only_loopback_may_go_unencrypted():
    for host in ("localhost", "127.0.0.1", "[::1]"):
        assert not parse_address(f"imap://me@{host}")[0].needs_starttls
    for host in ("example.org", "192.0.2.1", "127.0.0.1.example.org", "localhost.example.org"):
        assert parse_address(f"imap://me@{host}")[0].needs_starttls


@pytest.mark.parametrize("scheme", ["imaps", "imap"])
def test_tls_is_verified(dovecot, user, client, monkeypatch, scheme):
    # Treat our own server as another machine.
    monkeypatch.setattr(Account, "needs_starttls", scheme == "imap")
    port = dovecot.imaps_port if scheme == "imaps" else dovecot.imap_port
    client.append("INBOX", MAIL[0])
    with pytest.raises(MailboxError, match="not trusted"):
        read(f"{scheme}://{user}@127.0.0.1:{port}")
    monkeypatch.setenv("SSL_CERT_FILE", str(dovecot.certificate))
    with pytest.raises(MailboxError, match="mismatch"):
        read(f"{scheme}://{user}@localhost:{port}")
    assert read(f"{scheme}://{user}@127.0.0.1:{port}") == MAIL[:1]


def test_no_password_goes_to_another_machine_without_starttls(monkeypatch):
    monkeypatch.setattr(Account, "needs_starttls", True)
    with Dovecot("ssl = no") as dovecot:
        with pytest.raises(MailboxError, match="password was not sent"):
            read(dovecot.url("ann"))
        assert "user=<ann>" not in dovecot.log()


def test_secrets_come_from_commands_and_are_never_shown(dovecot, user, caplog):
    caplog.set_level(logging.DEBUG)
    url = dovecot.url(user)
    for_this_user = f'test "$SPAMFILTER_IMAP_USER" = {user} && printf "{PASSWORD}\\r\\nnotes"'
    assert read(url, Config(imap_password_command=for_this_user)) == []
    assert read(url, Config(imap_token_command=f"echo {PASSWORD}")) == []
    assert PASSWORD not in caplog.text
    for command, complaint in [
        ("echo hünter2", "refused the login"),
        ("echo hünter2; exit 3", "exit status 3"),
        ("true", "printed nothing"),
        ("", "needs a password"),
    ]:
        with pytest.raises((MailboxError, ConfigError), match=complaint) as error:
            read(url, Config(imap_password_command=command))
        assert "nter2" not in str(error.value)


def test_a_refused_password_is_tried_once_for_all_folders(dovecot, user, tmp_path):
    config = Config(imap_password_command=f"echo wrong | tee -a {tmp_path}/asked")
    with open_mailbox(dovecot.url(user), find_home(), config):
        for folder in ("INBOX", "Junk"):
            with pytest.raises(MailboxError, match="refused"):
                read(dovecot.url(user, folder), config)
    assert (tmp_path / "asked").read_text() == "wrong\n"


def test_faults_are_named(dovecot, user):
    with pytest.raises(MailboxError, match=r"Cannot open .*/Typo"):
        read(dovecot.url(user, "Typo"))
    with pytest.raises(MailboxError, match="No connection"):
        read(f"imap://me@127.0.0.1:{free_port()}")


def test_reading_skips_deleted_mail_and_leaves_flags_alone(dovecot, user, client):
    name = 'Entwürfe & "100%"'
    client.create_folder(name)
    for raw, flag in zip(MAIL, [[], [SEEN], [DELETED]], strict=False):
        client.append(name, raw, flag)
    with open_mailbox(dovecot.url(user, name), find_home(), CONFIG) as mailbox:
        assert [listed.marks for listed in mailbox.listing()] == [Mark.NONE, Mark.SEEN]
        assert [mail.raw for mail in mailbox.read()] == MAIL[:2]
        assert mailbox.skipped == 1
    assert flags(client, name) == [set(), {SEEN}, {DELETED}]


def cut_connection(mailbox):
    mailbox._session._client.socket().shutdown(socket.SHUT_RDWR)


def test_reading_survives_dropped_connections_and_expunges(dovecot, user, client, monkeypatch):
    monkeypatch.setattr(imap, "BATCH_MESSAGES", 4)
    monkeypatch.setattr(imap, "BATCH_BYTES", 1)
    client.multiappend("INBOX", MAIL)
    client.select_folder("INBOX")
    with open_mailbox(dovecot.url(user), find_home(), CONFIG) as mailbox:
        mails = mailbox.read()
        got = [next(mails).raw]
        client.delete_messages([2])
        client.expunge()
        for mail in mails:
            got.append(mail.raw)
            cut_connection(mailbox)
    assert got == [MAIL[0], *MAIL[2:]]


def test_keys_from_before_a_renumbering_move_nothing(dovecot, user, client):
    client.multiappend("INBOX", MAIL)
    with (
        open_mailbox(dovecot.url(user), find_home(), CONFIG) as inbox,
        open_mailbox(dovecot.url(user, "Junk"), find_home(), CONFIG) as junk,
    ):
        keys = [listed.key for listed in inbox.listing()]
        renumber(dovecot, user)
        with pytest.raises(MailboxError, match="renumbered"):
            inbox.move(keys, junk)
    assert read(dovecot.url(user)) == MAIL


@pytest.mark.parametrize("capabilities", ["MOVE UIDPLUS", "UIDPLUS", ""])
def test_moving_never_expunges_other_mail(capabilities):
    with Dovecot(f"imap_capability = IMAP4rev1 {capabilities}") as dovecot:
        with dovecot.client("ann") as client:
            for raw, flag in zip(MAIL, [[DELETED], [SEEN], []], strict=False):
                client.append("INBOX", raw, flag)
            with (
                open_mailbox(dovecot.url("ann"), find_home(), CONFIG) as inbox,
                open_mailbox(dovecot.url("ann", "New"), find_home(), CONFIG) as new,
            ):
                inbox.move([inbox.listing()[0].key], new)
            left_behind = [] if capabilities else [{SEEN, DELETED}]
            assert flags(client) == [{DELETED}, *left_behind, set()]
            assert flags(client, "New") == [{SEEN}]
        assert read(dovecot.url("ann", "New")) == MAIL[1:2]


def test_moving_to_and_from_local_folders(dovecot, user, tmp_path):
    with (
        open_mailbox(str(make_maildir(tmp_path / "local", MAIL)), find_home(), CONFIG) as local,
        open_mailbox(dovecot.url(user, "Away"), find_home(), CONFIG) as remote,
    ):
        for source, destination in [(local, remote), (remote, local)]:
            source.move([listed.key for listed in source.listing()], destination)
            assert source.listing() == []
            assert sorted(mail.raw for mail in destination.read()) == sorted(MAIL)
