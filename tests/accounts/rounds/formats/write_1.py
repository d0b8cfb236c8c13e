"""Make 1.tar.xz: a home folder, an export and their Maildir, as 0.1.1 left them in mid-life.

Run `python -m tests.accounts.rounds.formats.write_1 CHECKOUT`, with a checkout of that release.
"""

import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.folders import deliver, make_maildir, refile
from tests.support.mail import make_mail, make_many
from tests.support.person import UNSURE, key_of, stamped

PLACE = Path("/tmp/format-1")
ARCHIVE = Path(__file__).with_name("1.tar.xz")
MAIL = {
    "moved by filter": make_mail("spam", 900),
    "moved since the last sync": make_mail("spam", 901),
    "rescued": make_mail("spam", 902),
    "rescued since the last sync": make_mail("spam", 903),
    "filed by procmail": stamped(make_mail("spam", 904), "spam"),
    "not yet filtered": make_mail("spam", 905),
    "stamped and not filed": stamped(make_mail("spam", 906), "spam"),
    "waiting ham": make_mail("ham", 900),
    "junked since the last sync": make_mail("ham", 901),
    "waiting unsure": UNSURE,
    "forgotten": make_mail("ham", 0),
}


def write(checkout):
    def released(*arguments, stdin=b""):
        program = [sys.executable, "-c", "from spamfilter.cli.main import main; main()"]
        command = [*program, *arguments, "--home", PLACE / "home"]
        subprocess.run(command, cwd=checkout, input=stdin, check=True)

    def arrive(*names):
        return [deliver(inbox, MAIL[name]) for name in names]

    def rescue(file):
        refile(next(junk.glob(f"*/{key_of(file)}*")), inbox)

    inbox = make_maildir(PLACE / "Maildir", make_many("ham", 60))
    junk = make_maildir(inbox / ".Junk", make_many("spam", 60))
    sort = "filter", inbox, "--move-spam-to", junk
    released("init", inbox, "--yes")
    released("forget", "-", stdin=MAIL["forgotten"])
    early, late, junked, *_ = arrive(
        *("rescued", "rescued since the last sync", "junked since the last sync"),
        *("moved by filter", "waiting ham", "waiting unsure"),
    )
    deliver(junk, MAIL["filed by procmail"])
    released(*sort)
    rescue(early)
    arrive("moved since the last sync")
    released("sync")
    released(*sort)
    rescue(late)
    refile(junked, junk)
    arrive("not yet filtered", "stamped and not filed")
    released("export", PLACE / "export.jsonl")
    shutil.make_archive(str(ARCHIVE).removesuffix(".tar.xz"), "xztar", PLACE)
    shutil.rmtree(PLACE)


if __name__ == "__main__":
    write(sys.argv[1])
