"""A private Dovecot 2.3 on free loopback ports. Any user logs in with PASSWORD."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.parse import quote

from imapclient import IMAPClient

from tests.support.programs import free_port, missing, require

PASSWORD = "sesame-4711"

CONFIG = r"""
base_dir = DIR/run
state_dir = DIR/state
log_path = DIR/dovecot.log
protocols = imap
listen = 127.0.0.1
ssl_cert = <DIR/certificate.pem
ssl_key = <DIR/key.pem
auth_failure_delay = 0
mail_location = maildir:~/Maildir
mail_fsync = never
passdb {
  driver = static
  args = password=%(password)s
}
userdb {
  driver = static
  args = uid=nobody gid=nogroup home=DIR/home/%%n
}
service anvil {
  unix_listener anvil-auth-penalty {
    mode = 0
  }
}
service imap-login {
  inet_listener imap {
    port = %(imap_port)d
  }
  inet_listener imaps {
    port = %(imaps_port)d
  }
}
service lmtp {
  inet_listener lmtp {
    port = %(lmtp_port)d
  }
}
namespace inbox {
  inbox = yes
  mailbox Junk {
    special_use = \Junk
    auto = subscribe
  }
  mailbox Trash {
    special_use = \Trash
    auto = subscribe
  }
}
"""


class Dovecot:
    """Runs for the length of a `with` block.

    `extra` is added to the configuration, with DIR standing for `folder`; `protocols = imap lmtp`
    there opens `lmtp_port`. Files can be put in DIR/bin and DIR/sieve before the block. Mail is in
    DIR/home/USER/Maildir and belongs to `nobody`. `certificate` is self-signed, for 127.0.0.1.
    """

    def __init__(self, extra=""):
        self._program = require("dovecot")
        openssl = require("openssl")
        if os.geteuid() != 0:
            missing("a private Dovecot must be started by root")
        # Not pytest's folder, which other accounts cannot enter.
        self.folder = Path(tempfile.mkdtemp(prefix="dovecot-"))
        self.folder.chmod(0o755)
        for name in ("bin", "sieve", "home"):
            (self.folder / name).mkdir()
            shutil.chown(self.folder / name, "nobody", "nogroup")
        self.imap_port, self.imaps_port, self.lmtp_port = free_port(), free_port(), free_port()
        self.certificate = self.folder / "certificate.pem"
        request = (
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 "
            "-subj /CN=test -addext subjectAltName=IP:127.0.0.1 "
            "-keyout key.pem -out certificate.pem"
        )
        subprocess.run(
            [openssl, *request.split()], cwd=self.folder, check=True, capture_output=True
        )
        self.config = self.folder / "dovecot.conf"
        text = CONFIG % {**vars(self), "password": PASSWORD} + extra + "\n"
        self.config.write_text(text.replace("DIR", str(self.folder)))

    def __enter__(self):
        return self.start()

    def start(self):
        with open(self.folder / "dovecot.log", "ab") as log:
            self._process = subprocess.Popen(
                [self._program, "-F", "-c", self.config], stdout=log, stderr=log
            )
        deadline = time.monotonic() + 30
        while self._process.poll() is None and time.monotonic() < deadline:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.imap_port)) == 0:
                    return self
            time.sleep(0.02)
        log = self.log()
        self.__exit__()
        raise RuntimeError(f"Dovecot did not start:\n{log}")

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def hand_over(self):
        """Give the server the mail that has been written straight into its folders."""
        for path in (self.folder / "home").rglob("*"):
            shutil.chown(path, "nobody", "nogroup")

    def log(self):
        return (self.folder / "dovecot.log").read_text(errors="replace")

    def maildir(self, user):
        return self.folder / "home" / user / "Maildir"

    def url(self, user, folder="INBOX"):
        return f"imap://{user}@127.0.0.1:{self.imap_port}/{quote(folder)}"

    def client(self, user):
        """Log in as the user's mail program would."""
        client = IMAPClient("127.0.0.1", self.imap_port, ssl=False, timeout=60)
        client.login(user, PASSWORD)
        return client
