"""The real `run --watch`, and a person whose account on a private Dovecot it serves."""

import signal
import subprocess
import time
import uuid

from tests.support.dovecot import PASSWORD
from tests.support.mail import make_many
from tests.support.programs import SPAMFILTER

LEARNED_EACH = 60


def wait_until(condition, seconds=40, pause=0.02):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"not within {seconds} s"
        time.sleep(pause)


def use_password_file(home, password=PASSWORD):
    """Have the password read from a file, and return that."""
    home.mkdir(parents=True, exist_ok=True)
    (file := home / "password").write_text(password)
    (home / "config.toml").write_text(f"imap_password_command = 'cat \"{file}\"'\n")
    return file


class Watcher:
    """Runs for the length of a `with` block. It can be stopped and started within that."""

    def __init__(self, home):
        self.home = home
        self._log = home.with_name(f"{home.name}.log")

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.stop(signal.SIGKILL)
        assert "Traceback" not in self.log(), self.log()
        if exception[0]:
            print(self.log())

    def start(self):
        with self._log.open("ab") as log:
            command = [SPAMFILTER, "run", "--watch", "--home", self.home]
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        return self

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(30)

    def log(self):
        return self._log.read_text()

    def wait_for(self, text, times=1):
        wait_until(lambda: self.log().count(text) >= times)


class ImapUser:
    """Has enough ham and spam to learn from. `way` is the server or a proxy in front of it."""

    def __init__(self, dovecot, way=None):
        self._dovecot, self.name = dovecot, uuid.uuid4().hex[:12]
        self.url = (way or dovecot).url(self.name, "")
        self.maildir = dovecot.maildir(self.name)
        self.receive(*make_many("ham", LEARNED_EACH))
        self.receive(*make_many("spam", LEARNED_EACH), folder="Junk")

    def client(self):
        return self._dovecot.client(self.name)

    def receive(self, *messages, folder="INBOX"):
        with self.client() as client:
            client.multiappend(folder, messages)

    def junked(self):
        """Count what has come into Junk since the start."""
        return len(list(self.maildir.glob(".Junk/[cn][ue][rw]/*"))) - LEARNED_EACH
