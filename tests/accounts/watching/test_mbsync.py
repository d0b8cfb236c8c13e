"""The recipe in docs/mbsync.md, with the real mbsync between Dovecot and a Maildir."""

import os
import subprocess

from spamfilter import SpamFilter
from spamfilter.message.identity import identity
from tests.support.dovecot import PASSWORD
from tests.support.folders import command
from tests.support.person import HAM, SPAM
from tests.support.programs import SPAMFILTER, require
from tests.support.recipes import stored
from tests.support.snippets import snippet
from tests.support.watcher import LEARNED_EACH, ImapUser


def test_moves_reach_the_server_and_a_rescue_on_a_phone_is_learned(dovecot, user_folder, home):
    mbsync, user = require("mbsync"), ImapUser(dovecot)
    places = {
        "mail.example.org": f"127.0.0.1\nPort {dovecot.imap_port}",
        "SSLType IMAPS": "SSLType None\nAuthMechs LOGIN",
        "User me": f"User {user.name}",
    }
    (user_folder / ".mbsyncrc").write_text(snippet("~/.mbsyncrc", places))
    (user_folder / ".imap-password").write_text(f"{PASSWORD}\n")
    (user_folder / "Mail").mkdir()
    subprocess.run([mbsync, "-a"], check=True)
    command("init", user_folder / "Mail", "--yes")

    def fetch_and_find(raw):
        path = f"{SPAMFILTER.parent}:{os.environ['PATH']}"
        script = snippet("Fetch, sort, and tell the server")
        subprocess.run(["sh", "-ec", script], env=os.environ | {"PATH": path}, check=True)
        return [folder for folder, copy in stored(user.maildir) if identity(copy) == identity(raw)]

    user.receive(HAM, SPAM)
    assert (fetch_and_find(SPAM), fetch_and_find(HAM)) == (["Junk"], ["INBOX"])
    with user.client() as phone:
        phone.select_folder("Junk")
        phone.move(phone.search("ALL")[-1:], "INBOX")
    assert fetch_and_find(SPAM) == ["INBOX"]
    with SpamFilter(home) as spam_filter:
        (learned,) = spam_filter.learned([identity(SPAM)])
        assert (learned.standing, learned.label) == ("firm", "ham")
        assert spam_filter.status()[:2] == (LEARNED_EACH + 1, LEARNED_EACH)
