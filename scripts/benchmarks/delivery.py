"""What one delivery costs by each route, beside its yardstick, and the daemon's rates."""

import compileall
import os
import random
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import spamfilter
from spamfilter import SpamFilter
from tests.support.daemon import (
    MILTER_GREETING,
    Daemon,
    connect,
    milter_message,
    read_milter_packets,
)
from tests.support.mail import as_mbox, read_set
from tests.support.programs import HOOK, require

ROUNDS = 100
CLIENTS = 8
FILLER_MESSAGES = 20_000

# A route, its yardstick, and the most that their ratio may be.
TARGETS = (
    ("spamc", "bogofilter -p -e", 1.0),
    ("hook with daemon", "python -c pass", 2.0),
    ("hook alone", "python -c 'import numpy'", 1.5),
)


def run(scratch: Path, corpora: Path) -> None:
    # Installers compile bytecode, and a checkout may have none yet.
    compileall.compile_dir(Path(spamfilter.__file__).parent, quiet=1)
    mail = read_set(corpora / "spamassassin")
    known, new = mail[: len(mail) // 2], [raw for _, raw in mail[len(mail) // 2 :]]
    folders = {name: [raw for label, raw in known if label == name] for name in ("ham", "spam")}
    home, words = scratch / "delivery", scratch / "bogofilter-delivery"
    words.mkdir()
    # bogofilter keeps the small word list throughout, since it is faster with that.
    for name, flag in (("ham", "-n"), ("spam", "-s")):
        command = [require("bogofilter"), "-d", words, "-M", flag]
        subprocess.run(command, input=as_mbox(folders[name]), check=True)

    for size, lessons in (("Small", folders), ("Large", {name: _filler(name) for name in folders})):
        with SpamFilter(home) as spam_filter:
            spam_filter.learn(**lessons)
            status = spam_filter.status()
        print(f"\n{size} model: {status.ham + status.spam:,} messages, {status.tokens:,} tokens")
        sockets = ["--socket", scratch / "spamd.sock", "--milter", scratch / "milter.sock"]
        with Daemon(home, *sockets) as daemon:
            _compare_commands(daemon, words, random.Random(0).sample(new, ROUNDS))
            _measure_rates(daemon, scratch / "milter.sock", new)


def _filler(label):
    """Yield mail of made-up words, to give the model a vocabulary of millions."""
    chance = random.Random(label)
    for _ in range(FILLER_MESSAGES // 2):
        yield f"Subject: {label}\n\n{chance.randbytes(400).hex(' ', 4)}\n".encode()


def _compare_commands(daemon, words, messages):
    spamc = [require("spamc"), "-U", daemon.socket]
    commands = {
        "spamc": [*spamc, "-x"],
        "bogofilter -p -e": [require("bogofilter"), "-d", words, "-p", "-e"],
        "spamc -V": [require("spamc"), "-V"],
        "hook with daemon": [HOOK, "--home", daemon.home, "--socket", daemon.socket],
        "python -c pass": [sys.executable, "-c", "pass"],
        "hook alone": [HOOK, "--home", daemon.home],
        "python -c 'import numpy'": [sys.executable, "-c", "import numpy"],
    }
    # Each pair by itself, and then all together, where starting Python empties the caches.
    together = _milliseconds(commands, messages)
    for route, yardstick, most in TARGETS:
        ms = _milliseconds({name: commands[name] for name in (route, yardstick)}, messages)
        print(
            f"{route:17}{ms[route]:7.2f} ms   {yardstick:25}{ms[yardstick]:7.2f} ms   "
            f"ratio {ms[route] / ms[yardstick]:.2f} (target: at most {most}), "
            f"{together[route] / together[yardstick]:.2f} among the others"
        )
    alone = _milliseconds({"spamc -V": commands["spamc -V"]}, messages)["spamc -V"]
    print(f"Starting spamc, with no daemon asked, takes {alone:.2f} ms of its time.")


def _milliseconds(commands, messages):
    """Give each message to each command, in a new order every time. Return the medians."""
    routes = [route for route, _, _ in TARGETS]
    seconds = {name: [] for name in commands}
    chance = random.Random(0)
    for raw in messages:
        for name in chance.sample(list(commands), len(commands)):
            began = time.perf_counter()
            done = subprocess.run(
                commands[name], input=raw, capture_output=True, check=True, env={"PATH": os.defpath}
            )
            seconds[name].append(time.perf_counter() - began)
            assert name not in routes or b"; probability=" in done.stdout, name
    return {name: 1000 * statistics.median(times) for name, times in seconds.items()}


def _measure_rates(daemon, milter_path, messages):
    def spamd(share):
        for raw in share:
            assert b"; probability=" in daemon.ask("PROCESS", raw)

    def milter(share):
        with connect(milter_path) as server, server.makefile("rb") as replies:
            server.sendall(MILTER_GREETING)
            for packets in share:
                server.sendall(packets)
                assert b"; probability=" in b"".join(read_milter_packets(replies))

    as_packets = [milter_message(raw) for raw in messages]
    for name, client, work in (
        ("spamd, a connection a message", spamd, messages),
        ("milter, a connection a message", lambda all: [milter([one]) for one in all], as_packets),
        ("milter, many on a connection", milter, as_packets),
    ):
        rates = []
        for count in (1, CLIENTS):
            began = time.perf_counter()
            with ThreadPoolExecutor(count) as clients:
                list(clients.map(client, [work[start::count] for start in range(count)]))
            rates.append(len(work) / (time.perf_counter() - began))
        print(f"{name:32}{rates[0]:6,.0f} messages/s from 1 client, {rates[1]:,.0f} from {CLIENTS}")
