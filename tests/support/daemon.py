"""Run `spamfilter serve` for a test, and talk to it."""

import os
import signal
import socket
import struct
import subprocess
import tempfile
import time
from pathlib import Path

from tests.support.mail import make_many
from tests.support.programs import HOOK, SPAMFILTER, require


def wait_for(condition, seconds=30):
    """Return the first true value that `condition` gives."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
    return value


def connect(address):
    """Connect to the path of a Unix socket, or to a port on loopback."""
    is_port = isinstance(address, int)
    client = socket.socket(socket.AF_INET if is_port else socket.AF_UNIX)
    client.settimeout(60)
    try:
        client.connect(("127.0.0.1", address) if is_port else str(address))
    except OSError:
        client.close()
        raise
    return client


def read_to_end(client):
    with client.makefile("rb") as reply:
        return reply.read()


def spamd_request(verb, raw=b"", *headers, version="1.5"):
    lines = [f"{verb} SPAMC/{version}", *headers, f"Content-length: {len(raw)}", "", ""]
    return "\r\n".join(lines).encode() + raw


def exchange(address, request):
    """Send bytes as spamc would, and return the whole reply."""
    with connect(address) as client:
        client.sendall(request)
        client.shutdown(socket.SHUT_WR)
        return read_to_end(client)


def milter_packet(command, data=b""):
    return struct.pack(">I", 1 + len(data)) + command + data


MILTER_GREETING = milter_packet(b"O", struct.pack(">III", 6, 0x1FF, 0x1FFFFF))


def milter_message(raw):
    """Return the packets that Postfix sends for a message whose lines end in LF."""
    head, _, body = raw.partition(b"\n\n")
    packets = [milter_packet(b"D", b"Li\x004F2A1\0")]
    for field in head.replace(b"\n ", b"\0 ").replace(b"\n\t", b"\0\t").split(b"\n"):
        name, _, value = field.replace(b"\0", b"\n").partition(b":")
        packets.append(milter_packet(b"L", name + b"\0" + value.removeprefix(b" ") + b"\0"))
    body = body.replace(b"\n", b"\r\n")
    packets += [milter_packet(b"B", body[at : at + 65535]) for at in range(0, len(body), 65535)]
    return b"".join([*packets, milter_packet(b"E")])


def read_milter_packets(stream, last=b"c"):
    """Read packets from a file, up to the one whose command is `last`."""
    packets = []
    while not packets or packets[-1][:1] != last:
        (length,) = struct.unpack(">I", stream.read(4))
        packets.append(stream.read(length))
    return packets


class Daemon:
    """`with Daemon(home, *options) as daemon:` answers from entry, and has stopped on exit.

    `command` replaces the `spamfilter` program; other keywords go to Popen.
    """

    def __init__(self, home, *options, command=(SPAMFILTER,), **popen):
        self.home = Path(home)
        options = [str(option) for option in options]
        given = options[options.index("--socket") + 1] if "--socket" in options else None
        self.socket = Path(given or self.home / "spamd.sock")
        self._command = [*command, "serve", "--home", self.home, *options]
        self._popen = popen
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115 (read after the daemon stops)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self.process = subprocess.Popen(
            self._command, stdout=self._log, stderr=self._log, **self._popen
        )
        try:
            wait_for(self._answers)
        except BaseException:
            self.stop(signal.SIGKILL)
            raise

    def stop(self, how=signal.SIGTERM):
        """Send a signal and return the exit status."""
        self.process.send_signal(how)
        try:
            return self.process.wait(30)
        finally:
            self.process.kill()

    def log(self):
        return os.pread(self._log.fileno(), 1 << 30, 0).decode()

    def children(self):
        pid = self.process.pid
        return list(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))

    def memory_mb(self, measure="VmRSS"):
        """Return the main process's resident size now, or with "VmHWM" at its highest."""
        return _megabytes(f"/proc/{self.process.pid}/status", measure)

    def readers_mb(self):
        """Return the memory that the child processes hold now, and do not share."""
        rollups = (f"/proc/{child}/smaps_rollup" for child in self.children())
        return sum(_megabytes(rollup, "Private_Dirty") for rollup in rollups)

    def ask(self, verb, raw=b"", *headers):
        return exchange(self.socket, spamd_request(verb, raw, *headers))

    def score(self, raw, *headers):
        return float(self.ask("CHECK", raw, *headers).split(b";")[1].split(b"/")[0])

    def spamc(self, *arguments, stdin=b""):
        command = [require("spamc"), "-U", self.socket, *map(str, arguments)]
        return subprocess.run(command, input=stdin, capture_output=True, timeout=60)

    def _answers(self):
        assert self.process.poll() is None, self.log()
        try:
            return b"PONG" in self.ask("PING")
        except OSError:
            return False


def _megabytes(path, measure):
    lines = Path(path).read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(measure)) / 1024


def train(home, count=100, user=None, swapped=False):
    """Give a model enough generated mail to be sure of more; `swapped` teaches it the opposite."""
    from spamfilter import SpamFilter

    ham, spam = make_many("ham", count), make_many("spam", count)
    with SpamFilter(home, user=user) as spam_filter:
        spam_filter.learn(ham=spam if swapped else ham, spam=ham if swapped else spam)


def ruin(home):
    """Overwrite every file of a model."""
    for path in Path(home).rglob("*"):
        if path.is_file():
            path.write_bytes(b"not a model " * 1000)


def run_hook(raw, *arguments, **options):
    """Run the hook as a mail server would, and return what it wrote."""
    command = [HOOK, *map(str, arguments)]
    done = subprocess.run(command, input=raw, capture_output=True, env={}, timeout=60, **options)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout
