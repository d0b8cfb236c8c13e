"""What `init` offers. systemctl and launchctl are stand-ins, and the keyring is in memory."""

import os
import plistlib
import re
import subprocess
import sys

import keyring
import pytest
from keyring.backends import fail

from spamfilter.accounts.watching.startup import LaunchdAgent, SystemdUnit
from spamfilter.mailboxes.imap import passwords
from tests.support.dovecot import PASSWORD
from tests.support.folders import command, snapshot
from tests.support.keyrings import MemoryKeyring
from tests.support.programs import SPAMFILTER, require
from tests.support.watcher import ImapUser


@pytest.fixture(autouse=True)
def calls(tmp_path, monkeypatch):
    """The file in which the stand-ins note their arguments."""
    (folder := tmp_path / "bin").mkdir()
    for name in ("systemctl", "launchctl"):
        (folder / name).write_text(f'#!/bin/sh\necho "$@" >> {tmp_path}/calls\n')
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    monkeypatch.setattr(sys, "argv", [str(SPAMFILTER)])
    return tmp_path / "calls"


@pytest.fixture
def ring(monkeypatch):
    """An empty keyring, and a person who types the password."""
    monkeypatch.setattr(passwords, "_ask", lambda *_: PASSWORD)
    keyring.set_keyring(ring := MemoryKeyring())
    yield ring
    keyring.set_keyring(fail.Keyring())


@pytest.mark.parametrize(("options", "answers"), [(["--yes"], "y\ny\n"), ([], "\n\n\n\n")])
def test_nothing_is_done_without_a_yes(dovecot, ring, calls, user_folder, options, answers):
    said = command("init", ImapUser(dovecot).url, *options, stdin=answers)
    assert "imap_password_command" in said and "run --watch" in said
    assert (ring.entries, snapshot(user_folder), calls.exists()) == ({}, {}, False)


def test_both_offers_are_carried_out_and_can_be_undone(dovecot, ring, calls, user_folder):
    url = ImapUser(dovecot).url
    said = command("init", url, stdin="y\nn\ny\ny\n")
    assert ring.entries == {("spamfilter", url): PASSWORD}
    assert f"-m keyring del spamfilter {url}" in said
    (unit,) = snapshot(user_folder)
    assert PASSWORD not in unit.read_text() and "crontab" not in said
    assert calls.read_text() == f"--user enable --now {unit.name}\n"
    assert "journalctl" in command("doctor", status=1)
    subprocess.run(re.search("To undo this: (systemctl .*)", said)[1], shell=True, check=True)
    assert snapshot(user_folder) == {}


def test_a_service_that_cannot_start_leaves_nothing(person, tmp_path, user_folder):
    (tmp_path / "bin/systemctl").write_text("#!/bin/sh\necho No bus >&2; exit 1")
    said = command("init", person.inbox, stdin="y\nn\ny\n")
    assert "not installed: No bus" in said and "crontab" in said
    assert snapshot(user_folder) == {}


def test_systemd_accepts_the_unit(tmp_path):
    unit = SystemdUnit(str(tmp_path / 'a "home" at 100% for $5\\'))
    unit.install()
    # At this level it prints the command as it has understood it.
    done = subprocess.run(
        [require("systemd-analyze"), "verify", "--man=no", unit.path],
        env=os.environ | {"SYSTEMD_LOG_LEVEL": "debug"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert not re.search(rf"{unit.path.name}:\d+:", done.stderr)
    assert r'/a \"home\" at 100% for \$\$5\\" run --watch' in done.stdout


def test_the_launchd_agent(home, calls):
    agent = LaunchdAgent(str(home))
    agent.install()
    arguments = plistlib.loads(agent.path.read_bytes())["ProgramArguments"]
    assert arguments == [str(SPAMFILTER), "--home", str(home), "run", "--watch"]
    assert calls.read_text() == f"bootstrap gui/{os.getuid()} {agent.path}\n"
