"""`run --watch`, as a real process, on Maildirs and against Dovecot."""

import signal
import threading
import time

import pytest

from spamfilter import SpamFilter
from spamfilter.accounts.watching import follower, watcher
from spamfilter.message.identity import identity
from tests.support.dovecot import PASSWORD
from tests.support.folders import command, deliver, refile
from tests.support.mail import make_mail, make_many
from tests.support.person import HAM, SPAM
from tests.support.programs import spamfilter
from tests.support.watcher import LEARNED_EACH, ImapUser, Watcher, wait_until


def held(home, raw):
    with SpamFilter(home) as spam_filter:
        (learned,) = spam_filter.learned([identity(raw)])
    return learned and f"{learned.standing} {learned.label}"


def count(proxy, word):
    return sum(word in line for line in proxy.commands)


def expect_sorting(user, number):
    before = user.junked()
    user.receive(make_mail("spam", number))
    # Sooner than the next look, so it is the server's word that is acted on.
    wait_until(lambda: user.junked() == before + 1, follower.LOOK_SECONDS - 2)


@pytest.fixture
def in_process(home):
    """A watcher in a thread of the test, so that its times can be shortened."""
    running = watcher.Watcher(str(home), (), lambda *_: None)
    thread = threading.Thread(target=running.run)
    yield thread
    running.stop()
    thread.join()


def test_a_maildir_is_sorted_and_a_rescue_learned(person, home):
    with Watcher(home) as watching:
        watching.wait_for("Watching")
        ham, spam = deliver(person.inbox, HAM), deliver(person.inbox, SPAM)
        watching.wait_for("moved 1 spam")
        rescued = refile(person.find(spam, person.junk), person.inbox)
        wait_until(lambda: person.held(SPAM) == "firm ham")
        assert b"already serving" in spamfilter("run", "--watch", status=1).stderr
        assert "Watcher:     running" in command("status")
        assert watching.stop() == 0
    assert ham.exists() and rescued.exists()
    assert "Watcher:     not running" in command("status")


def test_it_outlasts_a_cut_a_restart_and_a_renumbering(ann, dovecot, proxy, home):
    with Watcher(home) as watching:
        expect_sorting(ann, 900)
        proxy.cut()
        expect_sorting(ann, 901)
        watching.wait_for("moved 1 spam", 2)
        dovecot.stop()
        try:
            proxy.cut()
            watching.wait_for("No connection")
            for file in ann.maildir.glob("dovecot*"):
                file.unlink()
        finally:
            dovecot.start()
        watching.wait_for("working again")
        expect_sorting(ann, 902)
        assert watching.stop(signal.SIGINT) == 0
    assert watching.log().count("No connection") == 1
    assert "learned" not in watching.log()
    assert "working since: No connection" in command("status")


def test_a_rescue_to_an_archive_is_learned_without_idle(ann, proxy, home, in_process, monkeypatch):
    monkeypatch.setattr(follower, "LOOK_SECONDS", 0.2)
    proxy.answer(rb" IDLE", b"TAG BAD No such command\r\n")
    with ann.client() as client:
        client.create_folder("Archive")
        command("init", ann.url, "--yes")
        in_process.start()
        ann.receive(SPAM)
        wait_until(lambda: ann.junked() == 1)
        client.select_folder("Junk")
        client.move(client.search("ALL")[-1:], "Archive")
    wait_until(lambda: held(home, SPAM) == "firm ham")


def test_after_a_sleep_it_connects_anew(ann, proxy, in_process, monkeypatch):
    in_process.start()
    wait_until(lambda: count(proxy, b" IDLE"))
    logins, clock = count(proxy, b" LOGIN "), time.time
    time.sleep(watcher.TICK_SECONDS)
    monkeypatch.setattr(time, "time", lambda: clock() + 3600)
    wait_until(lambda: count(proxy, b" LOGIN ") == logins + 2)
    expect_sorting(ann, 900)


def test_a_refused_password_is_sent_once_by_watcher_and_cron_together(ann, proxy, home, password):
    password.write_text("not this one")
    proxy.commands.clear()
    with Watcher(home) as watching:
        watching.wait_for("refused the login")
        for _ in range(2):
            assert "not sent again" in command("run", status=1)
        assert "still failing" in command("status")
        assert count(proxy, b" LOGIN ") == 1
        password.write_text(PASSWORD)
        watching.wait_for("working again")
        expect_sorting(ann, 900)
    assert watching.log().count("refused the login") == 1


def test_an_expired_token_is_fetched_again(ann, home, password):
    password.write_text("expired")
    (home / "config.toml").write_text(f"imap_token_command = 'cat {password}'")
    with Watcher(home) as watching:
        watching.wait_for("refused the token")
        password.write_text(PASSWORD)
        watching.wait_for("working again")
        expect_sorting(ann, 900)


@pytest.mark.parametrize("dies_at", [b" LOGIN ", b"BODY.PEEK"])
def test_a_dead_account_holds_up_neither_another_nor_a_stop(ann, dovecot, proxy, home, dies_at):
    bob = ImapUser(dovecot)
    command("init", bob.url, "--yes")
    ann.receive(SPAM)
    proxy.answer(dies_at, lambda _: proxy.flowing.clear())
    with Watcher(home) as watching:
        wait_until(lambda: not proxy.flowing.is_set())
        expect_sorting(bob, 901)
        assert watching.stop() == 0
    proxy.behave()
    proxy.flowing.set()
    command("run")
    assert ann.junked() == 1


def test_cron_beside_it_does_no_harm_and_new_accounts_are_taken_up(ann, dovecot, home):
    with Watcher(home) as watching:
        watching.wait_for("Watching")
        for start in (900, 910, 920):
            ann.receive(*make_many("spam", 5, start), *make_many("ham", 5, start))
            command("run")
        accounts = (home / "accounts.toml").read_text()
        (home / "accounts.toml").write_text("[[account")
        watching.wait_for("Cannot read")
        (home / "accounts.toml").write_text(accounts)
        bob = ImapUser(dovecot)
        assert "watcher that is running" in command("init", bob.url, "--yes")
        expect_sorting(bob, 930)
    assert ann.junked() == 15
    with SpamFilter(home) as spam_filter:
        assert spam_filter.status()[:2] == (LEARNED_EACH, LEARNED_EACH)


def test_it_refuses_what_it_cannot_watch(person, tmp_path):
    nowhere = spamfilter("run", "--watch", "--home", tmp_path / "typo", status=1)
    assert b"spamfilter init" in nowhere.stderr
    assert b"no account x" in spamfilter("run", "--watch", "--account", "x", status=1).stderr
    assert b"--dry-run" in spamfilter("run", "--watch", "--dry-run", status=2).stderr
