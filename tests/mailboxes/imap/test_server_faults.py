"""What real mail services do, played by Dovecot itself where it can, and else by a proxy."""

import re
import shlex

import pytest

from spamfilter.config import Config
from spamfilter.errors import MailboxError
from spamfilter.mailboxes import LoginRefusedError, Mark, ServerUnavailableError, open_mailbox
from spamfilter.mailboxes.imap import fetching, folder, session
from tests.support.mail import make_many

MAIL = [raw.replace(b"\n", b"\r\n") for raw in make_many("ham", 5)]
BODY_OF_2 = rb"\A\* \d+ FETCH \(UID 2 BODY\[\].*"


@pytest.fixture(autouse=True)
def inbox(client):
    client.multiappend("INBOX", MAIL)


def contents(mailbox):
    return [mail.raw for mail in mailbox.read()]


def refuse_the_batch(proxy):
    proxy.answer(rb"FETCH (\d+,)*2(,\d+)* \(BODY", b"TAG NO Some messages could not be FETCHed\r\n")


def refuse_after_the_rest(proxy):
    proxy.rewrite(BODY_OF_2, b"")
    proxy.rewrite(rb"OK Fetch completed", b"NO [UNAVAILABLE] UID FETCH Server error")


@pytest.mark.parametrize(
    "fault",
    [
        refuse_the_batch,
        refuse_after_the_rest,
        lambda proxy: proxy.answer(rb"FETCH (\d+,)*2(,\d+)* ", b"TAG BAD Internal error\r\n"),
        lambda proxy: proxy.rewrite(BODY_OF_2, b""),
        lambda proxy: proxy.rewrite(BODY_OF_2, b"* 2 FETCH (UID 2 BODY[] NIL)\r\n"),
        lambda proxy: proxy.rewrite(BODY_OF_2, b"* 2 FETCH (UID 2 BODY[] {0}\r\n)\r\n"),
        lambda proxy: proxy.rewrite(BODY_OF_2, b"* BYE Internal error\r\n"),
    ],
    ids=["no", "no-at-the-end", "bad", "nothing", "nil", "empty", "bye"],
)
def test_one_message_that_cannot_be_fetched_is_named_and_stops_nothing(proxy, opened, fault):
    fault(proxy)
    mailbox = opened()
    assert contents(mailbox) == [MAIL[0], *MAIL[2:]]
    (remark,) = mailbox.remarks()
    assert ";UID=2: " in remark
    assert not mailbox.not_mail
    proxy.behave()
    assert [mail.raw for mail in mailbox.read(list(mailbox.failures))] == [MAIL[1]]
    assert mailbox.remarks() == []


def test_a_file_that_dovecot_cannot_read(dovecot, user, opened):
    (file,) = (
        path
        for path in dovecot.maildir(user).glob("*/*")
        if MAIL[1].replace(b"\r", b"") == path.read_bytes()
    )
    file.chmod(0)
    mailbox = opened()
    assert contents(mailbox) == [MAIL[0], *MAIL[2:]]
    assert list(mailbox.failures) == [mailbox.listing()[1].key]


@pytest.mark.parametrize("after", [50, 400, 1100, 2500])
def test_a_cut_connection_loses_and_shortens_nothing(proxy, opened, after):
    mailbox = opened()
    keys = [listed.key for listed in mailbox.listing()]
    proxy.cut_after = after
    assert [mail.raw for mail in mailbox.read(keys)] == MAIL
    assert proxy.cut_after is None
    assert not mailbox.failures


def test_old_bad_messages_hold_back_no_new_mail(client, proxy, opened, monkeypatch):
    monkeypatch.setattr(fetching, "MAX_FAILURES_IN_A_ROW", 2)
    proxy.answer(rb"FETCH [1-4][\d,]* \(BODY", b"TAG NO Failed\r\n")
    mailbox = opened()
    assert contents(mailbox) == MAIL[4:]
    assert len(mailbox.failures) == 4


def test_a_server_that_gives_nothing_is_not_asked_for_each_message(client, proxy, opened):
    client.multiappend("INBOX", MAIL * 20)
    proxy.answer(rb"\(BODY", b"TAG NO Failed\r\n")
    mailbox = opened()
    assert (contents(mailbox), len(mailbox.failures)) == ([], 105)
    assert sum(b"(BODY" in line for line in proxy.commands) < 35
    assert len(mailbox.remarks()) == 21


def test_a_server_that_throttles_is_left_alone_for_a_while(proxy, opened, monkeypatch):
    proxy.answer(rb"\(BODY", b"* BYE Account exceeded command or bandwidth limits.\r\n")
    mailbox = opened()
    for _ in range(2):
        with pytest.raises(ServerUnavailableError, match="bandwidth"):
            contents(mailbox)
    assert sum(b"(BODY" in line for line in proxy.commands) == 1
    proxy.behave()
    later = session.time.monotonic() + session.FAILURE_SECONDS
    monkeypatch.setattr(session.time, "monotonic", lambda: later)
    assert contents(mailbox) == MAIL


def test_mail_that_was_expunged_is_no_failure(client, opened):
    mailbox = opened()
    keys = [listed.key for listed in mailbox.listing()]
    client.select_folder("INBOX")
    client.delete_messages([2])
    client.expunge()
    assert [mail.raw for mail in mailbox.read(keys)] == [MAIL[0], *MAIL[2:]]
    assert not mailbox.failures


def test_what_is_not_mail_or_too_large_is_not_worth_another_try(client, proxy, opened, monkeypatch):
    monkeypatch.setattr(folder, "MAX_MESSAGE_BYTES", 5000)
    client.multiappend("INBOX", [b"CRYPTED\x03\x07\x02\x01\x01", MAIL[0] + b"long\r\n" * 9000])
    mailbox = opened()
    assert contents(mailbox) == MAIL
    assert mailbox.not_mail == {listed.key for listed in mailbox.listing()[5:]}
    assert proxy.received < 20_000


def test_a_search_answered_in_several_lines(proxy, opened):
    proxy.hide("ESEARCH")
    proxy.rewrite(rb"\A\* SEARCH 1 2 ", b"* SEARCH 1 2\r\n* SEARCH\r\n* SEARCH ")
    assert contents(opened()) == MAIL


def test_a_search_answered_in_pages(proxy, opened):
    first_page = b"* ESEARCH UID ALL 5:4\r\nTAG OK [MESSAGELIMIT 2 4] Partial\r\n"
    proxy.answer(rb"\(ALL\) UNDELETED", first_page)
    assert contents(opened()) == MAIL


def test_a_server_without_keywords(proxy, opened):
    proxy.answer(rb"KEYWORD", b"TAG BAD Keywords are not supported\r\n")
    proxy.rewrite(rb"(PERMANENTFLAGS [^\]]*) \\\*", rb"\1")
    mailbox = opened()
    mailbox.mark([listed.key for listed in mailbox.listing()], Mark.UNSURE)
    assert [listed.marks for listed in mailbox.listing()] == [Mark.NONE] * 5
    assert not any(b"STORE" in line for line in proxy.commands)


def test_a_server_that_offers_plain_and_refuses_it(proxy, opened):
    proxy.answer(rb"AUTHENTICATE PLAIN", b"TAG NO [AUTHENTICATIONFAILED] Failed\r\n")
    assert contents(opened()) == MAIL


def test_a_server_that_forbids_login(proxy, opened):
    proxy.rewrite(rb" AUTH=PLAIN", b" LOGINDISABLED AUTH=PLAIN")
    proxy.answer(rb" LOGIN ", b"TAG NO Disabled\r\n")
    assert contents(opened()) == MAIL


def test_a_server_that_wants_the_programs_name_first(proxy, opened):
    def unless_introduced(_):
        is_introduced = any(re.match(rb'\S+ ID \("name"', line) for line in proxy.commands)
        return None if is_introduced else b"TAG NO Unsafe Login\r\n"

    proxy.answer(rb" (SELECT|EXAMINE) ", unless_introduced)
    assert contents(opened()) == MAIL


def test_a_server_that_shows_only_the_newest_mail(proxy, opened, monkeypatch):
    monkeypatch.setattr(folder, "WINDOW_MESSAGES", 5)
    proxy.rewrite(rb" UIDPLUS", b" UIDPLUS UIDONLY")
    mailbox = opened()
    assert contents(mailbox) == MAIL
    assert "only the newest 5" in mailbox.remarks()[0]


@pytest.mark.parametrize(
    ("answer", "kind"),
    [
        (b"TAG NO [AUTHENTICATIONFAILED] Invalid credentials", LoginRefusedError),
        (b"TAG NO [AUTHENTICATIONFAILED] Temporarily locked", LoginRefusedError),
        (b"TAG NO [ALERT] Application-specific password required", LoginRefusedError),
        (b"TAG NO LOGIN failed.", LoginRefusedError),
        (b"* BYE [AUTHENTICATIONFAILED] Go away", LoginRefusedError),
        (b"TAG NO [UNAVAILABLE] Try later", ServerUnavailableError),
        (b"TAG NO [ALERT] Too many simultaneous connections.", ServerUnavailableError),
        (b"* BYE Shutting down", ServerUnavailableError),
    ],
)
def test_a_failed_login_is_told_apart_and_tried_once(proxy, user, opened, answer, kind):
    proxy.answer(rb" LOGIN ", answer + b"\r\n")
    for name in ("INBOX", "Junk"):
        with pytest.raises(MailboxError) as error:
            opened(proxy.url(user, name)).listing()
        assert error.type is kind
    assert sum(b" LOGIN " in line or b"AUTHENTICATE" in line for line in proxy.commands) == 1


@pytest.mark.parametrize("status", [b"NO", b"BAD"])
@pytest.mark.parametrize("password", ["hush", 'hush"now', "hush\\now", "hush'\"now"])
def test_a_password_that_the_server_repeats_is_not_kept(proxy, user, home, status, password):
    proxy.answer(rb" LOGIN [^\r]*", lambda sent: b"TAG %s Not%s\r\n" % (status, sent[0]))
    home.mkdir(exist_ok=True)
    config = Config(imap_password_command=shlex.join(["printf", "%s", password]))
    with (
        pytest.raises(LoginRefusedError, match="Not LOGIN") as error,
        open_mailbox(proxy.url(user), str(home), config) as mailbox,
    ):
        mailbox.listing()
    (note,) = home.glob("*.refused")
    assert b"hush" not in str(error.value).encode() + note.read_bytes()
