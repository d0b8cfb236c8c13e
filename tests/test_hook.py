"""The hook as a real process: whatever goes wrong, the mail comes out or the exit is 75."""

import os
import resource
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from spamfilter import SpamFilter
from spamfilter.delivery.client import DAEMON_OK
from spamfilter.message.stamp import stamp
from tests.support.daemon import Daemon, ruin, run_hook, train, wait_for
from tests.support.mail import make_mail
from tests.support.programs import HOOK

SPAM = make_mail("spam", 1000)
FORGED = b"x-spam-flag: YES\nX-Spamfilter: ham;\n folded\n" + SPAM


def unscored(reason, raw=SPAM):
    return b"X-Spamfilter: unscored; reason=%s\n" % reason.encode() + raw


def scored(home, raw=SPAM):
    with SpamFilter(home) as spam_filter:
        result = spam_filter.classify(raw)
    assert result.reason is None
    return stamp(raw, result)


def start_hook(home, **options):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([HOOK, "--home", home], **pipes | options)


def limit_address_space(megabytes):
    return lambda: resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20,) * 2)


@pytest.fixture
def trained(home):
    train(home)
    return home


@pytest.mark.parametrize(
    "raw",
    [
        FORGED,
        SPAM.replace(b"\n", b"\r\n"),
        b"From a@example.org Mon Jan  1 00:00:00 2024\n" + SPAM,
        b"Subject: no body and no newline",
        b"Subject: \xff\n\nNUL \0 and bare \r",
    ],
    ids=["forged", "crlf", "separator", "headers-only", "binary"],
)
def test_mail_is_stamped_as_the_library_stamps_it(trained, raw):
    assert run_hook(raw, f"--home={trained}") == scored(trained, raw)


def test_the_model_is_never_written(trained):
    def contents():
        return {path: path.read_bytes() for path in trained.rglob("*") if path.is_file()}

    before = contents()
    assert b"X-Spam-Flag: YES\n" in run_hook(SPAM, "--home", trained)
    assert contents() == before


def test_untrained_it_passes_mail_on_and_creates_nothing(home):
    assert run_hook(FORGED, "--home", home) == unscored("untrained")
    assert not home.exists()


def test_a_ruined_model(trained):
    ruin(trained)
    assert run_hook(FORGED, "--home", trained) == unscored("store-unreadable")


def test_bad_settings(trained):
    (trained / "config.toml").write_text("spam_cutoff = ")
    assert run_hook(FORGED, "--home", trained) == unscored("bad-config")


@pytest.mark.parametrize("arguments", [["-p", "-e"], ["--home"], ["--help"]], ids=str)
def test_wrong_arguments_cost_no_mail(home, arguments):
    assert run_hook(FORGED, "--home", home, *arguments) == unscored("bad-arguments")


def test_no_input(home):
    assert run_hook(b"", "--home", home) == unscored("empty", b"")
    assert run_hook(b"", "--help").startswith(b"Usage: spamfilter-hook")


def test_the_deadline_holds_while_scoring_is_stuck_in_the_kernel(trained):
    os.mkfifo(trained / "config.toml")
    began = time.monotonic()
    assert run_hook(FORGED, "--home", trained) == unscored("deadline")
    assert time.monotonic() - began < 10


def test_a_crash_while_scoring(trained):
    os.mkfifo(trained / "config.toml")
    hook = start_hook(trained)
    hook.stdin.write(FORGED)
    hook.stdin.close()
    child = wait_for(Path(f"/proc/{hook.pid}/task/{hook.pid}/children").read_text)
    os.kill(int(child), signal.SIGKILL)
    assert (hook.stdout.read(), hook.stderr.read(), hook.wait()) == (unscored("crashed"), b"", 0)


@pytest.mark.parametrize("megabytes", [40, 60, 80])
def test_too_little_memory_for_numpy(trained, megabytes):
    out = run_hook(FORGED, "--home", trained, preexec_fn=limit_address_space(megabytes))
    assert out.startswith(b"X-Spamfilter: unscored")
    assert out.partition(b"\n")[2] == SPAM


@pytest.mark.parametrize("head", [SPAM, b"Subject: all headers\n"], ids=["body", "headers"])
def test_50_megabytes_in_256(trained, head):
    raw = head + b"Cheap: pills and a casino bonus for every winner.\n" * (1 << 20)
    out = run_hook(raw, "--home", trained, preexec_fn=limit_address_space(256))
    assert hash(out) == hash(scored(trained, raw)), out[:100]


@pytest.mark.parametrize(
    ("head", "line", "is_kept"),
    [
        (b"", b" a\n", True),
        (b"X-Spam-Flag: YES\n", b" a\n", False),
        (b"", b"X-Spam-Flag:\n", False),
    ],
    ids=["indented", "one-long-stamp", "many-stamps"],
)
def test_millions_of_header_lines_in_256_megabytes(home, head, line, is_kept):
    lines = head + line * 3_000_000
    out = run_hook(lines + SPAM, "--home", home, preexec_fn=limit_address_space(256))
    assert hash(out) == hash(lines * is_kept + unscored("untrained")), out[:100]


def test_a_lone_indented_line_stays_out_of_the_stamp(home):
    once = run_hook(b" all there is", "--home", home)
    assert once == run_hook(once, "--home", home) == b" all there is\n" + unscored("untrained", b"")


@pytest.mark.parametrize("redirection", [">&-", ">/dev/full", "<&-", "0>/dev/null"])
def test_a_failed_read_or_write_exits_75(home, redirection):
    command = ["sh", "-c", f'exec "$0" {redirection}', HOOK]
    done = subprocess.run(command, input=SPAM, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (75, b"", b"")


def test_a_reader_that_leaves_gives_75(home):
    hook = start_hook(home)
    hook.stdout.close()
    assert (hook.communicate(SPAM)[1], hook.returncode) == (b"", 75)


def test_odd_inheritances(trained):
    def prepare():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        os.set_blocking(0, False)
        os.close(2)

    hook = start_hook(trained, preexec_fn=prepare, bufsize=0)
    hook.stdin.write(SPAM[:50])
    time.sleep(0.3)
    assert (hook.communicate(SPAM[50:])[0], hook.returncode) == (scored(trained), 0)


def test_with_the_daemon_it_imports_nothing_slow(trained, tmp_path):
    path = tmp_path / "other.sock"
    command = [sys.executable, "-X", "importtime", HOOK, "--socket", path, "--trace"]
    with Daemon(trained, "--socket", path):
        done = subprocess.run(command, input=FORGED, capture_output=True)
    assert done.stdout == scored(trained)
    assert b"daemon: answered" in done.stderr
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
    assert "_socket" in imported
    assert not imported & {"numpy", "typing", "socket", "signal"}


def test_an_account_outside_the_password_database_still_reaches_the_daemon(trained):
    def run(*arguments):
        script = "import os, spamfilter.hook as hook; os.geteuid = lambda: 54321; hook.main()"
        command = [sys.executable, "-c", script, *arguments]
        return subprocess.run(command, input=FORGED, capture_output=True, env={}).stdout

    with Daemon(trained) as daemon:
        assert run("--socket", daemon.socket) == scored(trained)
    assert run("--socket", daemon.socket) == run() == unscored("no-home")


def test_a_stuck_or_killed_daemon_costs_nothing(trained):
    with Daemon(trained) as daemon:
        daemon.process.send_signal(signal.SIGSTOP)
        assert run_hook(FORGED, "--home", trained) == scored(trained)
        daemon.stop(signal.SIGKILL)
        assert run_hook(FORGED, "--home", trained) == scored(trained)


@pytest.mark.parametrize(
    "reply",
    [
        b"",
        b"SPAMD/1.0 76 bad request line\r\n",
        DAEMON_OK + b"X-Spamfilter: spam; probab",
        DAEMON_OK + b"X-Spamfilter: spam; probability=0.5000\n",
        DAEMON_OK + b"X-Spamfilter: ham\nBcc: other@example.org\n\n",
        DAEMON_OK + b"X-Spamfilter: ham\rBcc: other@example.org\n\n",
        DAEMON_OK + b"X-Spamfilter: " + b"a" * 100_000 + b"\n\n",
    ],
    ids=["nothing", "error", "cut", "cut-at-line", "foreign-header", "bare-cr", "long"],
)
def test_a_bad_reply_is_not_believed(trained, reply):
    def answer():
        with listener.accept()[0] as client:
            received = b""
            while not received.endswith(FORGED):
                received += client.recv(1 << 16)
            client.send(reply)

    with socket.create_server(str(trained / "spamd.sock"), family=socket.AF_UNIX) as listener:
        threading.Thread(target=answer, daemon=True).start()
        assert run_hook(FORGED, "--home", trained) == scored(trained)
