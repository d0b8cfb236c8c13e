"""train, forget, classify, explain, status and retrain, run as a user runs them."""

import json
import os
import pty
import re
import resource
import shutil
import signal
import subprocess
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import pytest

from spamfilter import SpamFilter
from tests.support.mail import as_mbox, make_mail, make_many
from tests.support.programs import SPAMFILTER, spamfilter

SAMPLE = Path(__file__).parents[2] / "corpora" / "sample"
HAM, SPAM = make_mail("ham", 100), make_mail("spam", 100)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("ham.eml").write_bytes(HAM)
    Path("spam.eml").write_bytes(SPAM)


@pytest.fixture
def trained():
    with SpamFilter() as spam_filter:
        spam_filter.learn(make_many("ham", 30), make_many("spam", 30))


def say(*arguments, **options):
    return spamfilter(*arguments, **options).stdout.decode()


def rows(*paths, **options):
    return list(map(json.loads, say("classify", "--json", *paths, **options).splitlines()))


def status(*arguments):
    return json.loads(say("status", "--json", *arguments))


def test_the_sample_is_sorted_as_the_demo_shows():
    said = say("train", "--ham", SAMPLE / "ham.mbox", "--spam", SAMPLE / "spam.mbox")
    assert "60 new" in said
    verdicts = [row["verdict"] for row in rows(SAMPLE / "inbox.mbox")]
    assert verdicts[:6] == ["ham", "spam"] * 3


def test_train_counts_new_known_relabelled_and_conflicting_mail():
    Path("more.mbox").write_bytes(as_mbox(make_many("ham", 3)))
    done = spamfilter("train", "--ham", "ham.eml", "--ham", "more.mbox", "--spam", "-", stdin=SPAM)
    assert b"5 new, 0 relabelled, 0 already known" in done.stdout
    assert done.stderr == b""
    said = say("train", "--ham", "more.mbox", "--spam", "ham.eml")
    assert "0 new, 1 relabelled, 3 already known" in said
    assert "both ham and spam" in say("train", "--ham", "spam.eml", "--spam", "spam.eml")
    assert [status()[label] for label in ("ham", "spam")] == [3, 2]


def test_forget(trained):
    before = status()
    spamfilter("train", "--spam", "ham.eml")
    assert "Forgot 1; 1 never learned" in say("forget", "-", "spam.eml", stdin=HAM)
    assert "Nothing changed" in say("forget", "ham.eml")
    assert status() == before


def test_classify_gives_json_in_mailbox_order(trained):
    mail = [make_mail(("ham", "spam")[number % 2], number) for number in range(100, 1500)]
    Path("in.mbox").write_bytes(as_mbox(mail))
    found = rows("in.mbox", "-", stdin=SPAM)
    with SpamFilter() as spam_filter:
        expected = list(spam_filter.classify_many([*mail, SPAM]))
    keys = ("verdict", "probability", "score", "subject")
    assert [[row[key] for key in keys] for row in found] == [list(each[:4]) for each in expected]
    assert len({row["source"] for row in found}) == len(found)
    assert "in.mbox" in found[0]["source"]


def test_classify_gives_a_plain_table(trained):
    heading, ham, spam = say("classify", "ham.eml", "spam.eml").splitlines()
    assert "VERDICT" in heading
    assert (ham.split()[0], spam.split()[0]) == ("ham", "spam")
    assert "spam.eml" in spam


def test_explain(trained):
    said = say("explain", "-", stdin=b"Subject: casino\n\nlunch\n")
    for_spam, for_ham = said.split("Clues for ham")
    assert "casino" in for_spam.split("Clues for spam")[1]
    assert "lunch" in for_ham


def test_retrain_needs_no_mail(trained):
    (before,) = rows("spam.eml")
    assert "30 ham and 30 spam" in say("retrain", "--classifier", "bernoulli")
    assert b"multinomial" in spamfilter("retrain", "--classifier", "magic", status=1).stderr
    assert status()["classifier"] == "bernoulli"
    (after,) = rows("spam.eml")
    assert after["verdict"] == "spam"
    assert after["score"] != before["score"]


def test_status_and_the_home_option(trained, home):
    found = status()
    assert (found["ham"], found["spam"], found["home"]) == (30, 30, str(home))
    assert found["tokens"] > 0
    assert found["ham_cutoff"] < found["spam_cutoff"]
    assert "30 ham and 30 spam" in say("status")
    shutil.move(home, "elsewhere")
    assert status("--home", "elsewhere")["ham"] == 30
    assert "30 ham" in say("--home", "elsewhere", "status")


def test_stemming_is_chosen_once():
    refusal = spamfilter("train", "--ham", "ham.eml", "--stem", "elvish", status=1)
    assert b"english" in refusal.stderr
    spamfilter("train", "--ham", "ham.eml", "--stem", "english")
    spamfilter("train", "--spam", "spam.eml", "--stem", "german", status=1)
    assert status()["stemming"] == "english"


def test_untrained_it_says_what_to_do_and_creates_nothing(home):
    assert b"spamfilter train" in spamfilter("classify", "spam.eml").stderr
    assert "spamfilter train" in say("explain", "spam.eml")
    assert "spamfilter train" in status()["advice"]
    assert "Nothing changed" in say("forget", "spam.eml")
    assert not home.exists()


def test_with_one_class_nothing_is_spam():
    assert "--ham PATH" in say("train", "--spam", "spam.eml")
    (row,) = rows("spam.eml")
    assert (row["verdict"], row["reason"]) == ("unsure", "no-ham-learned")


@pytest.mark.parametrize("command", [["classify"], ["classify", "--json"], ["explain"]])
def test_mail_cannot_steer_the_terminal(trained, command):
    name = "a\x1b[2J\n.eml"
    Path(name).write_bytes(b"Subject: =?utf-8?q?=1B]0;x=07=C2=9B=E2=80=AE=08?= casino\n\nx\x1b[1m")
    said = say(*command, name)
    assert "casino" in said
    assert said.replace("\n", "").isprintable()


@pytest.mark.parametrize("command", [["classify"], ["classify", "--json"], ["explain"]])
@pytest.mark.parametrize("encoding", ["ascii", "latin-1", "utf-8"])
def test_any_locale_and_any_file_name(trained, command, encoding):
    name = os.fsdecode(b"caf\xe9.eml")
    Path(name).write_bytes("Subject: 賞金 casino\n\ntext\n".encode())
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONIOENCODING": encoding}
    assert b"casino" in spamfilter(*command, name, env=os.environ | locale).stdout


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (b"spam_cutoff = ", b"config.toml"),
        (b"spam_cutof = 0.9", b"spam_cutof"),
        (b'spam_cutoff = "high"', b"a number"),
        (b"spam_cutoff = 99", b"probabilities"),
        (b"ham_cutoff = nan", b"probabilities"),
        ("spam_cutoff = 0.9".encode("utf-16"), b"UTF-8"),
    ],
)
def test_bad_settings_are_named(home, settings, cause):
    home.mkdir()
    (home / "config.toml").write_bytes(settings)
    assert cause in spamfilter("status", status=1).stderr


def test_settings_saved_on_windows_move_the_cut_offs(trained, home):
    (home / "config.toml").write_bytes(b"\xef\xbb\xbfspam_cutoff = 1\r\n")
    assert rows("spam.eml")[0]["verdict"] == "unsure"


def test_wrong_arguments_learn_nothing():
    assert b"--ham" in spamfilter("train", status=2).stderr
    assert b"once" in spamfilter("train", "--ham", "-", "--spam", "-", status=2).stderr
    assert b"absent" in spamfilter("train", "--ham", "ham.eml", "--spam", "absent", status=1).stderr
    assert status()["ham"] == 0


@pytest.mark.parametrize("command", ["train", "forget", "classify", "explain", "status", "retrain"])
def test_help_has_an_example(command):
    assert f"spamfilter {command}" in say(command, "--help").split("Example")[1]


def test_progress_shows_on_a_terminal():
    Path("in.mbox").write_bytes(as_mbox(make_many("ham", 1200)))
    screen, terminal = pty.openpty()
    with subprocess.Popen(
        [SPAMFILTER, "train", "--ham", "in.mbox"],
        stdout=subprocess.PIPE,
        stderr=terminal,
        env={"SPAMFILTER_HOME": os.environ["SPAMFILTER_HOME"], "TERM": "xterm"},
    ) as process:
        os.close(terminal)
        shown = b""
        # Linux ends a terminal's output with an error.
        with suppress(OSError), open(screen, "rb", buffering=0) as output:
            while piece := output.read(4096):
                shown += piece
        assert process.stdout.read().startswith(b"Learned 1,200 new")
    assert re.search(rb"Reading: [1-9][0-9,]* messages", shown)


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("command", [("export", "-"), ("classify", "--json", "many.mbox")])
def test_output_that_is_cut_short_is_a_failure(trained, command, unbuffered):
    Path("many.mbox").write_bytes(as_mbox([HAM] * 1000))
    room = len(spamfilter(*command).stdout) - 1
    with open("output", "wb") as output:
        done = subprocess.run(
            [SPAMFILTER, *command],
            stdout=output,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        )
    assert (done.returncode, Path("output").stat().st_size) == (1, room)
    assert b"File too large" in done.stderr


def test_retraining_a_mistyped_home_creates_nothing(home):
    for options in ([], ["--classifier", "bernoulli"]):
        assert b"nothing to rebuild" in spamfilter("retrain", *options, status=1).stderr
    assert not home.exists()


def test_the_version_is_the_installed_one():
    assert say("--version") == f"spamfilter {version('spamfilter')}\n"


def test_a_closed_output_is_no_fault():
    spamfilter("status", preexec_fn=lambda: os.close(1))


def test_training_survives_a_caller_that_ignores_its_children():
    def ignore_children():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)

    mail = as_mbox(make_many("ham", 2500))
    assert "2,500 new" in say("train", "--ham", "-", stdin=mail, preexec_fn=ignore_children)
