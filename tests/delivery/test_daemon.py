"""`spamfilter serve` as a real process, with the real spamc."""

import grp
import json
import os
import signal
import stat
import subprocess
import urllib.request
import zlib

import pytest

from spamfilter import SpamFilter
from spamfilter.message.stamp import stamp
from tests.support.daemon import (
    MILTER_GREETING,
    Daemon,
    connect,
    exchange,
    milter_message,
    read_milter_packets,
    ruin,
    spamd_request,
    train,
    wait_for,
)
from tests.support.mail import make_mail
from tests.support.programs import free_port, require, spamfilter

HAM, SPAM = make_mail("ham", 1000), make_mail("spam", 1000)
TELL_SPAM = spamd_request("TELL", SPAM, "Message-class: spam", "Set: local")


def learned(home):
    with SpamFilter(home) as spam_filter:
        return spam_filter.status()[:2]


@pytest.mark.parametrize(
    "raw", [HAM, SPAM, SPAM.replace(b"\n", b"\r\n")], ids=["ham", "spam", "cr"]
)
def test_spamc_gets_the_command_lines_verdict(daemon, raw):
    raw = b"X-Spam-Flag: YES" + raw[raw.index(b"\n") - (b"\r" in raw) :]
    line = json.loads(spamfilter("classify", "--json", "-", stdin=raw).stdout)
    is_spam = line["verdict"] == "spam"
    with SpamFilter() as spam_filter:
        stamped = stamp(raw, spam_filter.classify(raw))

    assert daemon.score(raw) == pytest.approx(line["score"], abs=1e-4)
    check = daemon.spamc("-c", stdin=raw)
    assert (check.stdout.split(b"/")[0], check.returncode) == (b"%.1f" % line["score"], is_spam)
    assert daemon.spamc("-x", stdin=raw).stdout == stamped
    assert daemon.spamc("-x", "--headers", stdin=raw).stdout == stamped
    assert daemon.spamc("-y", stdin=raw).stdout.decode() == f"SPAMFILTER_{line['verdict'].upper()}"
    assert b"; probability=" in daemon.spamc("-R", stdin=raw).stdout
    assert bool(daemon.spamc("-r", stdin=raw).stdout) == is_spam
    assert daemon.ask("PROCESS", zlib.compress(raw), "Compress: zlib").endswith(stamped)
    assert daemon.spamc("-K").returncode == 0


@pytest.mark.parametrize(
    "raw",
    [
        b"Subject: a\n\r\nfirst\n\nsecond\n",
        b"\nfirst\n\nsecond\n",
        b"\r\nfirst\r\n\r\nsecond\r\n",
        b"Subject: a\r\n\nfirst\r\n\r\nsecond\n",
    ],
    ids=["mixed", "no-headers", "no-headers-crlf", "mixed-crlf"],
)
def test_spamc_joins_stamped_headers_to_the_whole_body(daemon, raw):
    out = daemon.spamc("--headers", stdin=raw).stdout
    assert out == daemon.spamc(stdin=raw).stdout
    assert out.startswith(b"X-Spamfilter: ")
    assert out.endswith(raw)


def test_spamc_is_given_no_chance_to_zero_a_body(daemon):
    raw = SPAM + b"a NUL \0 and more\n"
    assert daemon.spamc("--headers", stdin=raw).stdout == raw
    assert daemon.spamc(stdin=raw).stdout.endswith(b"X-Spam-Flag: YES\n" + raw)


def test_tell_trains_the_model_that_the_command_line_reads(daemon, home):
    def tell(action):
        return daemon.spamc("-L", action, stdin=SPAM).stdout

    before = daemon.score(SPAM)
    assert b"successfully" in tell("spam")
    assert b"already" in tell("spam")
    assert learned(home) == (100, 101)
    assert b"successfully" in tell("ham")
    assert learned(home) == (101, 100)
    assert daemon.spamc("-c", stdin=SPAM).returncode == 0
    assert b"successfully" in tell("forget")
    assert b"already" in tell("forget")
    assert learned(home) == (100, 100)
    assert daemon.score(SPAM) == pytest.approx(before, abs=0.5)


def test_training_shows_on_the_next_message(home):
    with Daemon(home) as daemon:
        assert daemon.spamc(stdin=SPAM).stdout.startswith(b"X-Spamfilter: unscored")
        train(home)
        assert daemon.spamc(stdin=SPAM).stdout.startswith(b"X-Spamfilter: spam")


def test_with_a_ruined_model_mail_passes_and_training_fails(home):
    train(home)
    ruin(home)
    with Daemon(home) as daemon:
        out = daemon.spamc(stdin=SPAM).stdout
        assert out == b"X-Spamfilter: unscored; reason=store-unreadable\n" + SPAM
        assert exchange(daemon.socket, TELL_SPAM) == b"SPAMD/1.0 75 store-unreadable\r\n"
        assert daemon.spamc("-L", "spam", stdin=SPAM).returncode != 0


def test_the_log_has_a_line_for_each_message_and_none_of_its_text(daemon):
    daemon.spamc(stdin=b"Subject: confidential\nMessage-ID: <confidential>\n\nconfidential\n")
    exchange(daemon.socket, b"confidential\r\n")
    daemon.stop()
    assert daemon.log().count("PROCESS bytes=63 verdict=") == 1
    assert "confidential" not in daemon.log()


def test_the_socket_is_private_unless_a_group_is_named(daemon, home, tmp_path):
    assert stat.S_IMODE(daemon.socket.stat().st_mode) == 0o600
    group = grp.getgrgid(os.getegid()).gr_name
    with Daemon(home, "--socket", tmp_path / "s", "--milter", tmp_path / "m", "--group", group):
        assert {stat.S_IMODE((tmp_path / name).stat().st_mode) for name in "sm"} == {0o660}


@pytest.mark.parametrize("allowed", [False, True])
def test_training_over_tcp_is_a_further_choice(home, allowed):
    train(home)
    port = free_port()
    with Daemon(home, "--listen", f"127.0.0.1:{port}", *["--tcp-training"] * allowed):
        command = [require("spamc"), "-d", "127.0.0.1", "-p", str(port), "-c"]
        assert subprocess.run(command, input=SPAM, capture_output=True).returncode == 1
        assert exchange(port, TELL_SPAM).split()[1] == (b"0" if allowed else b"77")
        assert exchange(port, spamd_request("STATUS")).split()[1] == b"77"
    assert learned(home) == (100, 100 + allowed)


def test_the_milter_stamps_as_the_library_does(home):
    train(home)
    port = free_port()
    with SpamFilter(home) as spam_filter:
        probabilities = [spam_filter.classify(raw).probability for raw in (SPAM, HAM)]
    with Daemon(home, "--milter", f"inet:127.0.0.1:{port}") as daemon, connect(port) as server:
        replies = server.makefile("rb")
        server.sendall(MILTER_GREETING + milter_message(SPAM))
        assert read_milter_packets(replies)[1:] == [
            b"i\0\0\0\0X-Spam-Flag\0YES\0",
            b"i\0\0\0\0X-Spamfilter\0spam; probability=%.4f\0" % probabilities[0],
            b"c",
        ]
        server.sendall(milter_message(b"X-Spam-Flag: YES\n" + HAM))
        assert read_milter_packets(replies) == [
            b"m\0\0\0\1X-Spam-Flag\0\0",
            b"i\0\0\0\0X-Spamfilter\0ham; probability=%.4f\0" % probabilities[1],
            b"c",
        ]
        assert daemon.stop() == 0
    assert daemon.log().count("MILTER queue_id=4F2A1") == 2


def test_a_stale_socket_does_not_stop_a_restart_but_a_live_one_does(daemon):
    assert b"already listening" in spamfilter("serve", status=1).stderr
    assert b"PONG" in daemon.ask("PING")
    daemon.stop(signal.SIGKILL)
    assert daemon.socket.exists()
    daemon.start()
    assert daemon.score(SPAM) > 0


def test_a_file_in_the_sockets_place_is_left_alone(tmp_path):
    (tmp_path / "mbox").write_bytes(HAM)
    assert b"not a socket" in spamfilter("serve", "--socket", tmp_path / "mbox", status=1).stderr
    assert (tmp_path / "mbox").read_bytes() == HAM


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--listen 7830", "not HOST:PORT"),
        ("--milter inet:7831", "not HOST:PORT"),
        ("--tcp-training", "needs --listen"),
        ("--group no-such-group", "no group"),
        ("--per-user --mail-account no-such-account", "no account"),
        ("--socket " + "long" * 30, "too long"),
    ],
)
def test_bad_options_are_explained(options, complaint, tmp_path):
    assert (
        complaint in spamfilter("serve", *options.split(), status=1, cwd=tmp_path).stderr.decode()
    )


def test_metrics(home):
    port = free_port()
    expected = {
        'spamfilter_unscored_total{reason="untrained"} 1.0',
        'spamfilter_verdicts_total{verdict="spam"} 1.0',
        'spamfilter_verdicts_total{verdict="ham"} 0.0',
        'spamfilter_training_total{action="spam",outcome="new"} 1.0',
        'spamfilter_refused_total{reason="bad request line"} 1.0',
        "spamfilter_scoring_seconds_count 2.0",
    }
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with Daemon(home, "--metrics", f"127.0.0.1:{port}") as daemon:
        daemon.score(SPAM)
        train(home)
        daemon.score(SPAM)
        exchange(daemon.socket, TELL_SPAM)
        daemon.ask("DANCE")
        url = f"http://127.0.0.1:{port}/metrics"
        wait_for(lambda: expected <= set(direct.open(url).read().decode().splitlines()))
