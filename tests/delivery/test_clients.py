"""Slow, many and large clients, and stopping among them."""

import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

from scripts.benchmarks.soak import soak
from spamfilter.delivery import limits
from tests.support.daemon import Daemon, connect, read_to_end, spamd_request, train, wait_for
from tests.support.mail import make_mail, make_many

SPAM = make_mail("spam", 1000)
LARGE = SPAM + b"padding\n" * (1 << 20)


def test_idle_clients_shut_nobody_out(daemon):
    with ExitStack() as stack:
        for _ in range(limits.MAX_CONNECTIONS + 20):
            stack.enter_context(connect(daemon.socket)).sendall(b"CHECK")
        began = time.monotonic()
        assert daemon.score(SPAM) > 0
        assert time.monotonic() - began < limits.TRANSFER_SECONDS / 2


def test_a_crowd_larger_than_the_limit_is_queued(daemon):
    with ThreadPoolExecutor(limits.MAX_CONNECTIONS + 50) as clients:
        scores = set(clients.map(daemon.score, [SPAM] * 600))
    assert scores == {daemon.score(SPAM)}


def test_a_client_that_does_not_read_its_reply_holds_up_no_other(daemon):
    with connect(daemon.socket) as slow:
        slow.sendall(spamd_request("PROCESS", LARGE))
        assert slow.recv(5) == b"SPAMD"
        assert daemon.score(SPAM) > 0
        assert read_to_end(slow).endswith(LARGE)


def test_a_client_that_trickles_is_cut_off(home):
    hasty = (
        "from spamfilter.delivery import limits; limits.TRANSFER_SECONDS = 0.5\n"
        "from spamfilter.cli.main import main; main()"
    )
    with Daemon(home, command=[sys.executable, "-c", hasty]) as daemon:
        with connect(daemon.socket) as slow, suppress(BrokenPipeError):
            for byte in spamd_request("CHECK", SPAM):
                slow.sendall(bytes([byte]))
                time.sleep(0.05)
        assert "too slow" in daemon.log()
        assert "verdict" not in daemon.log()


def test_a_message_over_the_limit_passes_through_spamc_unchanged(daemon):
    raw = SPAM + b"padding\n" * (limits.MAX_REQUEST_BYTES // 8)
    done = daemon.spamc("-s", 2 * len(raw), stdin=raw)
    assert (done.returncode, hash(done.stdout)) == (0, hash(raw))
    assert "too-large" in daemon.log()


def test_sigterm_finishes_the_work_in_hand(daemon):
    request = spamd_request("PROCESS", SPAM)
    with connect(daemon.socket) as working, connect(daemon.socket) as idle:
        working.sendall(request[:100])
        daemon.process.send_signal(signal.SIGTERM)
        wait_for(lambda: not daemon.socket.exists())
        assert idle.recv(1) == b""
        working.sendall(request[100:])
        assert read_to_end(working).endswith(b"X-Spam-Flag: YES\n" + SPAM)
    assert daemon.process.wait(10) == 0


def test_mail_survives_training_and_a_kill_under_load(home):
    train(home)
    lessons = [(label, make_mail(label, n)) for n in range(100, 200) for label in ("ham", "spam")]
    outcome = soak(home, make_many("spam", 600, start=1000), lessons, clients=50)
    assert outcome.whole == 600
    assert outcome.stamped > 300
    assert outcome.lessons > 0
    assert outcome.memory_mb[-1] < outcome.memory_mb[0] + 25
