"""`sync`: following folders, and keeping the model in step with them."""

import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from spamfilter import SpamFilter
from spamfilter.accounts.rounds import fetching, learning, state
from spamfilter.accounts.rounds.database import view_state
from spamfilter.errors import ConfigError
from spamfilter.mailboxes.files import Files
from spamfilter.mailboxes.maildir import Maildir
from spamfilter.results import Training
from tests.support.folders import command, deliver, make_maildir, refile, snapshot
from tests.support.mail import as_mbox, make_many
from tests.support.person import HAM, LEARNED_EACH, SPAM, UNSURE, key_of
from tests.support.programs import SPAMFILTER, spamfilter


def forbid(monkeypatch, owner, method):
    monkeypatch.setattr(owner, method, lambda *_, **__: pytest.fail(f"{method} was called"))


def test_a_round_with_nothing_new_reads_and_scores_nothing(person, monkeypatch):
    for raw in (HAM, UNSURE, SPAM):
        deliver(person.inbox, raw)
    person.run()
    person.run()
    forbid(monkeypatch, Maildir, "read")
    forbid(monkeypatch, SpamFilter, "classify_many")
    assert person.run().waiting == 3


def test_an_mbox_is_not_listed_while_unchanged(person, tmp_path, monkeypatch):
    box = tmp_path / "box"
    box.write_bytes(as_mbox([HAM]))
    assert "Learned 1 new" in command("sync", "--ham", box)
    forbid(monkeypatch, Files, "listing")
    assert person.sync().training == Training()


def test_forgotten_and_expired_mail_is_not_learned_again(person, home, pass_days):
    (home / "config.toml").write_text("max_messages = 100\n")
    deliver(person.archive, HAM, "S")
    assert person.sync().training.expired >= 21
    with SpamFilter(home) as spam_filter:
        assert spam_filter.forget([HAM]).forgotten == 1
    # Every ham gets a new key, and is in no folder for one round.
    files = [refile(file, person.trash) for file in person.inbox.glob("cur/*")]
    files += [refile(file, person.trash) for file in person.archive.glob("cur/*")]
    person.sync()
    for file in files:
        deliver(person.archive, file.read_bytes(), "S")
    pass_days(10)
    assert person.sync().training == Training()


def test_a_new_model_is_taught_everything_but_guesses(person, home):
    deliver(person.junk, SPAM)
    rescued = deliver(person.junk, HAM)
    person.sync()
    refile(rescued, person.inbox)
    person.sync()
    for path in home.glob("model*"):
        path.unlink()
    report = person.sync()
    assert (report.training.new, report.waiting, report.overturned) == (2 * LEARNED_EACH + 1, 1, {})
    assert person.held(HAM) == "firm ham"


@pytest.mark.parametrize(
    ("owner", "step"), [(state.State, "related"), (SpamFilter, "teach"), (learning, "_settle")]
)
def test_a_crash_loses_no_lesson(person, monkeypatch, owner, step):
    moved = refile(min(person.junk.glob("cur/*")), person.inbox).read_bytes()
    deliver(person.archive, HAM, "S")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(owner, step, lambda *_, **__: 1 / 0)
        person.sync()
    person.sync()
    assert (person.held(moved), person.held(HAM)) == ("firm ham", "assumed ham")
    assert person.sync().training == Training()


def test_mail_past_the_memory_limit_is_read_again(person, monkeypatch):
    monkeypatch.setattr(fetching, "MAX_HELD_BYTES", 2 * len(HAM))
    make_maildir(person.archive, make_many("ham", 6, start=100))
    assert person.sync().training == Training(new=6)


def test_departed_mail_is_remembered_for_a_time_only(person, home, pass_days):
    for file in person.junk.glob("cur/*"):
        file.unlink()
    for remembered in (2 * LEARNED_EACH, LEARNED_EACH):
        person.sync()
        with view_state(str(home)) as stored:
            assert len(list(stored.everything())) == remembered
        pass_days(state.KEEP_DEPARTED_DAYS + 1)


def test_a_folder_can_change_its_label(person, tmp_path):
    odd = make_maildir(person.inbox / ".Odd", [UNSURE])
    for label in ("ham", "spam"):
        command("sync", f"--{label}", odd)
        assert person.held(UNSURE) == f"assumed {label}"


def test_misfiled_mail_is_doubted_named_and_listed_for_review(person):
    misfiled = deliver(make_maildir(person.inbox / ".Old", make_many("ham", 30, 100)), SPAM, "S")
    said = command("sync", "--ham", person.inbox / ".Old")
    assert "contradicts them: 1\n" in said
    assert f"filed as ham   {misfiled}  " in said
    assert person.questions() == [("doubted", key_of(misfiled))]
    refile(misfiled, person.junk)
    person.sync()
    assert (person.held(SPAM), person.questions()) == ("firm spam", [])


@pytest.mark.parametrize("teaching", ["sync", "train"])
def test_mail_that_later_spam_casts_doubt_on_is_named_and_listed(tmp_path, teaching):
    inbox = make_maildir(tmp_path / "Maildir", make_many("ham", 100))
    misfiled = deliver(inbox, SPAM, "S")
    command("sync", "--ham", inbox)
    junk = make_maildir(tmp_path / "Junk", make_many("spam", 100))
    said = command(teaching, "--spam", junk) + command("sync")
    assert said.count(f"filed as ham   {misfiled}  ") == 1
    assert str(misfiled) in command("review")


def test_a_folder_of_forwards_is_not_learned_as_spam(person):
    head = b"From: boss@team.example.org\nSubject: Fwd: spam\nContent-Type: message/rfc822\n\n"
    forwards = [head + raw for raw in make_many("spam", 3, 100)]
    reports = make_maildir(person.inbox / ".Reports", [*forwards, SPAM])
    assert f"3 of the 4 messages in {reports} are forwards" in command("sync", "--spam", reports)
    assert person.sync().waiting == 0
    assert [person.held(raw) for raw in (forwards[0], SPAM)] == [None, "assumed spam"]


def test_the_command_remembers_folders_and_never_writes_to_them(tmp_path):
    inbox = make_maildir(tmp_path / "mail" / "in\udcffbox", make_many("ham", 3))
    junk = make_maildir(inbox / ".Junk", make_many("spam", 2))
    done = spamfilter("sync", "--ham", inbox.name, "--spam", junk, cwd=inbox.parent)
    assert b"Learned 5 new and relabelled 0" in done.stdout
    refile(min(junk.glob("cur/*")), inbox)
    before = snapshot(inbox)
    done = spamfilter("sync")
    assert b"Learned 0 new and relabelled 1" in done.stdout
    assert (snapshot(inbox), done.stderr) == (before, b"")


def test_two_runs_at_once_learn_each_message_once(person):
    make_maildir(person.archive, make_many("ham", 200, start=100))
    runs = [subprocess.Popen([SPAMFILTER, "sync"], stdout=subprocess.PIPE) for _ in range(2)]
    said = sorted(run.communicate()[0].split(b"Learned ")[1].split()[0] for run in runs)
    assert (said, [run.returncode for run in runs]) == ([b"0", b"200"], [0, 0])


def test_a_vanished_folder_is_reported_until_it_is_dropped(person):
    shutil.rmtree(person.archive)
    deliver(person.junk, SPAM, "S")
    assert f"--stop {person.archive}" in command("sync", status=1)
    assert person.held(SPAM) == "assumed spam"
    assert ".Archive" not in command("sync", "--stop", person.archive)
    assert b"is not followed" in spamfilter("sync", "--stop", person.archive, status=1).stderr


def test_trash_is_never_followed(person):
    deliver(person.trash, SPAM, "S")
    assert "Trash holds both" in command("sync", "--ham", person.trash)
    assert person.held(SPAM) is None


def test_wrong_folders_are_refused_and_not_remembered(tmp_path):
    inbox = make_maildir(tmp_path / "inbox")
    for arguments, complaint in [
        (["--ham", inbox, "--spam", tmp_path / "typo"], b"typo"),
        (["--ham", inbox, "--spam", inbox], b"both ham and spam"),
        (["--ham", "-"], b"only once"),
        ([], b"No folders are followed"),
    ]:
        assert complaint in spamfilter("sync", *arguments, status=1).stderr


def test_a_newer_or_damaged_state_is_refused_with_advice(person, home):
    with closing(sqlite3.connect(home / "sync.db")) as database:
        database.execute("PRAGMA user_version = 99")
    assert b"Upgrade spamfilter" in spamfilter("sync", status=1).stderr
    (home / "sync.db").write_bytes(b"rubbish" * 100)
    assert b"Delete it" in spamfilter("sync", status=1).stderr
    (home / "sync.db").unlink()
    assert person.sync().training == Training(known=2 * LEARNED_EACH)


@pytest.mark.parametrize("words", [("sync", "--stop"), ("init",)], ids=" ".join)
@pytest.mark.parametrize("scheme", ["imaps", "IMAPS"])
def test_a_password_in_an_address_is_not_repeated(words, scheme):
    with pytest.raises(ConfigError, match="must not hold a password") as refusal:
        command(*words, f"{scheme}://me:hunter2@127.0.0.1/Junk")
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("name", ["imaps://me:hunter2@127.0.0.1", "me:hunter2@127.0.0.1"])
def test_a_password_in_an_accounts_name_is_not_repeated(person, name):
    with pytest.raises(ConfigError, match="no account") as refusal:
        command("run", "--account", name)
    assert "hunter2" not in str(refusal.value)
