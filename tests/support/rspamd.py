"""A private rspamd for the benchmark: Bayes in Redis, and no rule, module or network look-up."""

import http.client
import os
import subprocess
from contextlib import closing, contextmanager

from tests.support.accounts import as_account, make_folder, public_folder
from tests.support.daemon import exchange, spamd_request, wait_for
from tests.support.programs import free_port, require
from tests.support.redis import PASSWORD, Redis

# The classifier is set up as in the package's statistic.conf. None of its other files is read.
CONFIG = """
options {
  filters = "";
  dns { nameserver = ["127.0.0.1:%(no_dns)d"]; }
  disable_monitoring = true;
  tempdir = "%(folder)s";
  hs_cache_dir = "%(folder)s";
  url_tld = "/usr/share/rspamd/effective_tld_names.dat";
}
logging { type = file; filename = "%(folder)s/log"; level = notice; }
actions { reject = 1; }
group "statistics" {
  symbols { BAYES_SPAM { weight = 5.1; } BAYES_HAM { weight = -3; } }
}
classifier "bayes" {
  tokenizer { name = osb; }
  cache { }
  new_schema = true;
  min_tokens = 11;
  backend = redis;
  servers = "127.0.0.1:%(redis)d";
  password = "%(password)s";
  statfile { symbol = BAYES_HAM; spam = false; }
  statfile { symbol = BAYES_SPAM; spam = true; }
}
worker "normal" { bind_socket = "%(folder)s/scan.sock"; count = %(cores)d; }
worker "controller" { bind_socket = "127.0.0.1:%(controller)d"; secure_ip = "127.0.0.1"; }
"""


@contextmanager
def rspamd(folders):
    """Train on lists of mail by label, and give the path of a socket that speaks spamd."""
    with public_folder() as top, Redis(top / "redis", fsync="no") as redis:
        folder, controller = make_folder(top / "rspamd", "nobody"), free_port()
        places = {"folder": folder, "redis": redis.port, "controller": controller}
        places |= {"no_dns": free_port(), "password": PASSWORD, "cores": os.cpu_count()}
        (folder / "conf").write_text(CONFIG % places)
        command = [require("rspamd"), "-f", "-c", folder / "conf", f"--var=DBDIR={folder}"]
        with subprocess.Popen(command, **as_account("nobody")) as process:
            try:
                wait_for(lambda: _answers(process, folder))
                for label, messages in folders.items():
                    for raw in messages:
                        _learn(controller, label, raw)
                yield folder / "scan.sock"
            finally:
                process.terminate()


def _answers(process, folder):
    assert process.poll() is None, "rspamd has exited"
    path = folder / "scan.sock"
    return path.exists() and b"Spam: " in exchange(path, spamd_request("CHECK", b"To: a\n\nb\n"))


def _learn(port, label, raw):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as controller:
        controller.request("POST", f"/learn{label}", raw)
        controller.getresponse().read()
