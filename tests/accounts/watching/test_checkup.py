"""What `status` and `doctor` say of accounts."""

import json
import shutil
import signal
import subprocess
import sys

from tests.support.dovecot import PASSWORD
from tests.support.folders import command
from tests.support.programs import HOOK
from tests.support.watcher import Watcher


def test_an_empty_home_recommends_init(home):
    assert "spamfilter init" in command("status")
    assert not home.exists()


def test_a_wrong_password_shows_everywhere_until_it_is_mended(ann, proxy, password, pass_days):
    assert "takes the login" in command("doctor")
    password.write_text("not this one")
    pass_days(0.001)
    assert command("run", status=1).count("refused the login") == 1
    (account,) = json.loads(command("status", "--json"))["accounts"]
    assert account["last_good_round"] < account["last_failed_round"]
    assert "refused the login" in account["last_error"]
    proxy.commands.clear()
    assert "refused the login" in command("doctor", status=1)
    assert sum(b" LOGIN " in line for line in proxy.commands) == 1
    password.write_text(PASSWORD)
    assert "its last round failed" in command("doctor", status=1)
    pass_days(0.001)
    command("run")
    assert "FIX" not in command("doctor")


def test_a_password_that_was_refused_by_mistake_is_tried_again_later(ann, proxy, pass_days, home):
    proxy.answer(rb" LOGIN ", b"TAG NO [AUTHENTICATIONFAILED] No\r\n")
    command("run", status=1)
    (note,) = home.glob("*.refused")
    assert PASSWORD.encode() not in note.read_bytes()
    proxy.behave()
    command("run", status=1)
    pass_days(0.3)
    command("run")
    assert not note.exists()


def test_init_tries_a_refused_password_at_once(ann, proxy):
    proxy.answer(rb" LOGIN ", b"TAG NO [AUTHENTICATIONFAILED] IMAP is switched off\r\n")
    assert "login: [AUTHENTICATIONFAILED] IMAP is switched off" in command("run", status=1)
    proxy.behave()
    command("init", ann.url, "--yes")


def test_status_outlives_a_mistake_in_the_accounts(person, home):
    (home / "accounts.toml").write_text("[[account")
    said = command("status")
    assert "Cannot read" in said and "60 ham and 60 spam" in said
    assert "FIX settings" in command("doctor", status=1)


def test_a_cron_job_or_a_watcher_that_has_stopped(ann, home, pass_days):
    with Watcher(home) as watching:
        watching.wait_for("Watching")
        assert "a watcher is running" in command("doctor")
        watching.stop(signal.SIGKILL)
    assert "the watcher has stopped" in command("doctor", status=1)
    command("run")
    assert "left to cron" in command("doctor")
    pass_days(3)
    assert "cron seems to have stopped" in command("doctor", status=1)
    assert "Last good round: 3 days ago" in command("status")


def test_a_folder_that_is_gone(person, home):
    doctor = "doctor", "--hook", f"{HOOK} --home {home}"
    assert "its folders open" in command(*doctor)
    shutil.rmtree(person.archive)
    assert f"Cannot read {person.archive}" in command(*doctor, status=1)


def test_status_loads_neither_mathematics_nor_imap(ann):
    script = "from spamfilter.cli.main import main; main()"
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-c", script, "status"], capture_output=True, text=True
    )
    assert ann.name in done.stdout
    assert "numpy" not in done.stderr and "imapclient" not in done.stderr
