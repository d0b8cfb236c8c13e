"""The `filter` command, on local mail."""

import itertools
import os
import re
import resource
import signal
import subprocess
import time
from collections import Counter
from unittest import mock

import pytest

from spamfilter import SpamFilter
from spamfilter.accounts.rounds.round import open_round
from spamfilter.config import Config
from spamfilter.mailboxes import Mail, open_destination, open_mailbox, read_mail
from spamfilter.results import VERDICTS, Result
from spamfilter.system.home import find_home
from tests.support.faults import crashes
from tests.support.folders import command
from tests.support.live_mbox import deliver_and_kill, stored
from tests.support.mail import as_mbox, make_many, read_set
from tests.support.programs import SPAMFILTER, require, spamfilter

HAM, SPAM = make_many("ham", 3, start=1000), make_many("spam", 3, start=1000)
MIXED = [raw for pair in zip(SPAM, HAM, strict=True) for raw in pair]
STAMP = re.compile(rb"\AX-Spamfilter: [^\n]*\n(X-Spam-Flag: YES\r?\n)?")


@pytest.fixture
def trained():
    with SpamFilter() as spam_filter:
        spam_filter.learn(ham=make_many("ham", 200), spam=make_many("spam", 200))


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "inbox").write_bytes(as_mbox(MIXED))
    return tmp_path / "inbox"


def read(path):
    return [mail.raw for mail in read_mail([str(path)], find_home(), Config())]


def unstamped(messages):
    assert all(map(STAMP.match, messages))
    return [STAMP.sub(b"", raw) for raw in messages]


def add(path, messages):
    open_destination(str(path), find_home(), Config(), None).append(
        Mail(raw, "") for raw in messages
    )


def test_out_sorts_stamps_and_leaves_the_source(trained, inbox, tmp_path):
    out = tmp_path / "new" / "sorted"
    summary = spamfilter("filter", inbox, "--out", out).stdout.decode()
    assert re.findall(r"(\d+) (\w+) ", summary) == [("3", "ham"), ("0", "unsure"), ("3", "spam")]
    assert unstamped(stored(out / "ham.mbox")) == HAM
    assert unstamped(stored(out / "spam.mbox")) == SPAM
    assert inbox.read_bytes() == as_mbox(MIXED)
    assert sorted(os.listdir(out)) == ["ham.mbox", "spam.mbox", "unsure.mbox"]
    assert not any(path.stat().st_mode & 0o077 for path in [out, *out.iterdir()])


def test_untrained_it_keeps_awkward_mail_whole_and_says_what_is_missing(tmp_path):
    awkward = [
        HAM[0].replace(b"\n", b"\r\n"),
        HAM[1] + b"\n\nnul \0, bare \r, 8-bit \xff\n>From quoted\n\n",
        b"Subject: no body\n",
        b"Content-Length: 9\n" + HAM[2],
    ]
    add(f"{tmp_path}/box/", [*awkward, SPAM[0] + b"\n" + as_mbox(SPAM[1:2]) + b"no line end"])
    done = spamfilter("filter", tmp_path / "box", "--out", tmp_path / "out")
    assert b"train" in done.stderr
    enclosing = SPAM[0] + b"\n>" + as_mbox(SPAM[1:2]) + b"no line end\n"
    for reader in (read, stored):
        assert unstamped(reader(tmp_path / "out/unsure.mbox")) == [*awkward, enclosing]


def test_out_never_overwrites(trained, inbox, tmp_path):
    out = tmp_path / "out"
    spamfilter("filter", "-", "--out", out, stdin=inbox.read_bytes())
    before = {path: path.read_bytes() for path in out.iterdir()}
    assert b"never overwritten" in spamfilter("filter", inbox, "--out", out, status=1).stderr
    for source in (out, out / "ham.mbox"):
        assert b"being sorted" in spamfilter("filter", source, "--out", out, status=1).stderr
    assert {path: path.read_bytes() for path in out.iterdir()} == before


def test_out_leaves_no_part_behind_when_the_disk_fills(trained, inbox, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    inbox.write_bytes(as_mbox([HAM[0] + b"long\n" * 300_000]))
    done = spamfilter("filter", inbox, "--out", tmp_path / "out", status=1, preexec_fn=limit)
    assert b"Cannot write" in done.stderr
    assert os.listdir(tmp_path / "out") == []


def test_out_leaves_no_part_behind_on_ctrl_c(trained, tmp_path):
    program = [SPAMFILTER, "filter", "-", "--out", tmp_path / "out"]
    with subprocess.Popen(program, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        while process.poll() is None and not list(tmp_path.glob("out/.*/spam.mbox")):
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
        assert b"Traceback" not in process.stderr.read()
    assert os.listdir(tmp_path / "out") == []


def test_the_second_half_of_spamassassin_is_sorted_byte_for_byte(corpus, tmp_path):
    mails = read_set(corpus("spamassassin"))
    first, second = mails[: len(mails) // 2], mails[len(mails) // 2 :]
    with SpamFilter() as spam_filter:
        spam_filter.learn(
            ham=[raw for label, raw in first if label == "ham"],
            spam=[raw for label, raw in first if label == "spam"],
        )
    (tmp_path / "inbox").write_bytes(as_mbox(raw for _, raw in second))
    spamfilter("filter", tmp_path / "inbox", "--out", tmp_path / "out")
    # A stamp takes the place of any X-Spam-Flag header that the message came with.
    given = [
        re.sub(rb"\A((?:.+\n)*?)X-Spam-Flag:.*\n", rb"\1", raw)
        for raw in stored(tmp_path / "inbox")
    ]
    outputs = {verdict: stored(tmp_path / f"out/{verdict}.mbox") for verdict in VERDICTS}
    assert outputs == {verdict: read(tmp_path / f"out/{verdict}.mbox") for verdict in VERDICTS}
    assert Counter(unstamped([*itertools.chain(*outputs.values())])) == Counter(given)
    truth = dict(zip(given, (label for label, _ in second), strict=True))
    for label in ("ham", "spam"):
        right = [truth[raw] == label for raw in unstamped(outputs[label])]
        assert sum(right) > 0.9 * len(right)


@pytest.mark.parametrize("slash", ["", "/"], ids=["mbox", "maildir"])
def test_spam_is_moved_once(trained, tmp_path, slash):
    inbox, junk = f"{tmp_path}/inbox{slash}", tmp_path / "junk"
    add(inbox, MIXED)

    listed = spamfilter("filter", inbox, "--move-spam-to", junk, "--dry-run").stdout
    assert b"Would move 3 spam" in listed
    assert (read(inbox), junk.exists()) == (MIXED, False)

    assert b"Moved 3 spam" in spamfilter("filter", inbox, "--move-spam-to", junk).stdout
    assert (read(inbox), read(junk), junk.is_dir()) == (HAM, SPAM, bool(slash))

    with open_mailbox(str(junk), find_home(), Config()) as box:
        box.move([next(box.read()).key], open_mailbox(inbox, find_home(), Config()))
    assert b"Moved 0 spam" in spamfilter("filter", inbox, "--move-spam-to", junk).stdout
    assert read(junk) == SPAM[1:]


@pytest.mark.parametrize("hidden_by", ["length", "odd separator"])
def test_spam_never_takes_the_next_message_along(trained, inbox, tmp_path, hidden_by):
    headers, body = SPAM[0].split(b"\n\n", 1)
    good = b"Subject: hi\n\nSee you\n"
    if hidden_by == "length":
        body += b"\n" + as_mbox([good])[:-1]
        headers += b"\nContent-Length: %d" % len(body)
    else:
        body += b"\nFrom \n folded\n" + good
    merged = as_mbox([headers]) + body + b"\n"
    inbox.write_bytes(merged + as_mbox(SPAM[1:]))
    assert spamfilter("classify", "--json", inbox).stdout.count(b'"verdict": "spam"') == 3
    spamfilter("filter", inbox, "--out", tmp_path / "out")
    assert unstamped(read(tmp_path / "out/spam.mbox")) == SPAM[1:]
    spamfilter("filter", inbox, "--move-spam-to", tmp_path / "junk")
    assert (inbox.read_bytes(), read(tmp_path / "junk")) == (merged, SPAM[1:])


def test_a_missing_folder_in_a_maildir_is_made_a_maildir(trained, inbox, tmp_path):
    add(f"{tmp_path}/Maildir/", [])
    spamfilter("filter", inbox, "--move-spam-to", tmp_path / "Maildir/.Junk")
    assert len(os.listdir(tmp_path / "Maildir/.Junk/new")) == len(SPAM)


def test_mail_called_ham_stays_whatever_its_score(trained, inbox, tmp_path):
    with SpamFilter() as spam_filter:
        spam_filter.learn(ham=SPAM[:1])
    called_spam = Result("spam", 1.0, 50.0)
    with mock.patch.object(
        SpamFilter, "classify_many", lambda _, raws: (called_spam for _ in raws)
    ):
        assert "and 1 that you" in command("filter", inbox, "--move-spam-to", tmp_path / "junk")
    assert read(inbox) == SPAM[:1]


def test_mail_is_judged_again_after_training(inbox, tmp_path, request):
    assert "Moved 0 spam" in command("filter", inbox, "--move-spam-to", tmp_path / "junk")
    request.getfixturevalue("trained")
    assert "Moved 3 spam" in command("filter", inbox, "--move-spam-to", tmp_path / "junk")


def test_impossible_moves_are_refused(trained, inbox, tmp_path):
    (tmp_path / "alias").symlink_to(inbox)
    (tmp_path / "notes").write_text("Not mail.\n")
    for source, destination, cause in [
        (inbox, tmp_path / "alias", b"being filtered"),
        (inbox, tmp_path / "notes", b"not mail"),
        (inbox, tmp_path / "typo/junk", b"no folder"),
        ("-", tmp_path / "junk", b"Cannot move"),
    ]:
        assert cause in spamfilter("filter", source, "--move-spam-to", destination, status=1).stderr
    spamfilter("filter", inbox, status=2)
    assert inbox.read_bytes() == as_mbox(MIXED)


@pytest.mark.parametrize("slashes", [("", ""), ("", "/"), ("/", ""), ("/", "/")], ids=str)
def test_the_run_after_a_crash_finishes_the_move(trained, tmp_path, slashes):
    def move(inbox, junk):
        source = open_mailbox(inbox, find_home(), Config())
        destination = open_destination(junk, find_home(), Config(), source)
        with SpamFilter() as spam_filter, open_round(spam_filter) as round:
            round.filter(source, destination)

    for step in itertools.count():
        inbox, junk = f"{tmp_path}/in{step}{slashes[0]}", f"{tmp_path}/junk{step}{slashes[1]}"
        spam = make_many("spam", 2, start=2000 + 2 * step)
        spam.append(b"Received: a second time\n" + spam[0])
        add(inbox, [*spam, *HAM])
        crashed = crashes(step, move, inbox, junk)
        move(inbox, junk)
        assert (read(inbox), sorted(read(junk))) == (HAM, sorted(spam))
        add(inbox, spam[1:2])
        move(inbox, junk)
        assert read(inbox) == [*HAM, spam[1]], "what was moved once and is back stays"
        if not crashed:
            break
    assert step > 10


def test_kills_during_procmail_deliveries_lose_nothing(tmp_path):
    require("procmail")
    outcome = deliver_and_kill(tmp_path, deliveries=60, kills=8)
    assert (outcome.lost, outcome.damaged, outcome.doubled, outcome.misfiled) == (0, 0, 0, 0)
