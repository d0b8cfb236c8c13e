"""Slow, many and large clients, and stopping among them."""

import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest

from scripts.benchmarks.soak import soak
from spamfilter import SpamFilter
from spamfilter.delivery import limits
from tests.support.daemon import Daemon, connect, read_to_end, spamd_request, train, wait_for
from tests.support.load import ask_all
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


def test_messages_that_share_a_batch_get_their_own_scores(daemon, home):
    messages = [raw for label in ("ham", "spam") for raw in make_many(label, 100, start=1000)]
    messages = [raw + b"more\n" * 10_000 * (place % 7 == 0) for place, raw in enumerate(messages)]
    replies = ask_all(daemon.socket, [spamd_request("CHECK", raw) for raw in messages], clients=40)
    with SpamFilter(home) as spam_filter:
        expected = [spam_filter.classify(raw).score for raw in messages]
    scores = [float(reply.split(b";")[1].split(b"/")[0]) for reply in replies]
    assert scores == pytest.approx(expected, abs=1e-3)


def test_a_message_that_takes_for_ever_to_parse_holds_up_no_other(daemon):
    request = spamd_request("CHECK", SPAM + b"<b>" * 20_000)
    # The reader that is asked first stands in for a costly message.
    os.kill(stuck := daemon.children()[-1], signal.SIGSTOP)
    try:
        with connect(daemon.socket) as costly:
            costly.sendall(request)
            assert daemon.score(SPAM) > 0
            assert daemon.score(LARGE) > 0
            assert daemon.log().count(f"bytes={len(SPAM) + 60_000} ") == 0
            os.kill(stuck, signal.SIGCONT)
            assert b"Spam: True" in read_to_end(costly)
    except BaseException:
        os.kill(stuck, signal.SIGCONT)
        raise


def test_killed_readers_cost_no_verdict(daemon):
    expected = daemon.score(LARGE)
    for reader in daemon.children():
        os.kill(reader, signal.SIGKILL)
    assert daemon.score(LARGE) == expected
    assert daemon.stop() == 0


def test_readers_end_with_a_killed_daemon(daemon):
    def is_running(reader):
        with suppress(OSError), open(f"/proc/{reader}/stat") as state:
            return state.read().rpartition(") ")[2][0] != "Z"

    readers = daemon.children()
    assert readers
    daemon.stop(signal.SIGKILL)
    wait_for(lambda: not any(map(is_running, readers)))


@pytest.mark.parametrize("is_blocking", [False, True])
def test_accepted_sockets_may_come_in_either_mode(home, is_blocking):
    # On macOS they take the listener's mode, and on Linux they do not.
    script = f"""import socket
def accept(listener, accept=socket.socket.accept):
    client, address = accept(listener)
    client.setblocking({is_blocking})
    return client, address
socket.socket.accept = accept
from spamfilter.cli.main import main; main()"""
    with Daemon(home, command=[sys.executable, "-c", script]) as daemon, connect(daemon.socket):
        assert daemon.ask("PROCESS", LARGE).endswith(b"reason=untrained\n" + LARGE)


def test_sighup_brings_in_new_settings_and_drops_no_message(daemon, home):
    def reload(settings, outcome):
        (home / "config.toml").write_text(settings)
        daemon.process.send_signal(signal.SIGHUP)
        wait_for(lambda: outcome in daemon.log())

    request = spamd_request("CHECK", SPAM)
    with connect(daemon.socket) as working:
        working.sendall(request[:100])
        reload("spam_cutoff = 1.0", " reloaded\n")
        working.sendall(request[100:])
        assert b"Spam: False" in read_to_end(working)
    reload("spam_cutoff = ", "not reloaded")
    assert b"Spam: False" in daemon.ask("CHECK", SPAM)


def test_sighup_keeps_the_model_while_redis_is_down_and_can_change_the_store(home, server):
    def reload(count):
        daemon.process.send_signal(signal.SIGHUP)
        wait_for(lambda: daemon.log().count(" reloaded\n") == count)

    train(home, swapped=True)
    train(server.make_home(home))
    with Daemon(home) as daemon:
        server.kill()
        reload(1)
        assert daemon.score(SPAM) > 0
        (home / "config.toml").unlink()
        reload(2)
        assert daemon.score(SPAM) < 0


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
