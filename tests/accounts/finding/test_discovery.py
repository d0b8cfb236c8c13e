"""Finding a user's folders, and what each is for."""

import lzma

import pytest

from spamfilter.accounts.finding import discovery
from spamfilter.accounts.finding.discovery import Found, propose
from spamfilter.accounts.roles import local_levels
from spamfilter.config import Config
from spamfilter.mailboxes.folder_names import role_of
from spamfilter.mailboxes.imap.address import parse_address
from tests.support.dovecot import PASSWORD, Dovecot
from tests.support.folders import deliver, make_maildir
from tests.support.imap_proxy import ImapProxy
from tests.support.mail import as_mbox, make_mail, make_many

pytestmark = pytest.mark.usefixtures("user")

CONFIG = Config(imap_password_command=f"echo {PASSWORD}")
SHARED_NAMESPACE = """
namespace inbox {
  separator = /
}
namespace others {
  type = public
  separator = /
  prefix = "Other Users/"
  location = maildir:DIR/home/others
}
"""


def proposal(user, places=(), given=None):
    found = propose([str(place) for place in places], given or {}, Config())
    return {folder.name.removeprefix(f"{user}/"): folder.label for folder in found}


def write_mbox(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(as_mbox(make_many("ham", 1)))


@pytest.mark.parametrize(
    ("path", "role"),
    [
        ("INBOX", "inbox"),
        (".INBOX.Junk", "junk"),
        ("Junk E-mail", "junk"),
        ("spam.mbox", "junk"),
        (".Courrier ind&AOk-sirable", "junk"),
        (".Lists.spamassassin-users", "unclear"),
        ("Spam/mistakes", "unclear"),
        ("Trash.sbd/Junk", "trash"),
        ("Deleted Items", "trash"),
        ("[Gmail].sbd/All Mail", "view"),
        (".Sent.2024", "sent"),
        ("imap.spamfree.example/R&D", "filed"),
        ("Q&A + more&", "filed"),
        ("Trash-1", "trash"),
        ("Old Trash", "unclear"),
        ("Søppelpost", "junk"),
        ("Roskaposti", "junk"),
        ("Нежелательная почта", "junk"),
        ("İstenmeyen E-posta", "junk"),
        ("Ανεπιθύμητα", "junk"),
        ("Calendar", "not mail"),
        ("Sync Issues/Conflicts", "not mail"),
        ("Work/Notes", "filed"),
        ("Robin", "filed"),
    ],
)
def test_roles_by_name(path, role):
    assert role_of(local_levels(path)) == role


def test_finds_a_spool_and_a_folder_of_mboxes(user):
    for name in ("spool", "mail/spam", "mail/work/2024", "mail/sent", "mail/procmail.log"):
        write_mbox(user / name)
    (user / "mail/notes.txt").write_text("Buy milk.\n")
    (user / "Mail").symlink_to("mail")
    assert {name.lower(): label for name, label in proposal(user).items()} == {
        "spool": "ham",
        "mail/spam": "spam",
        "mail/work/2024": "ham",
        "mail/sent": None,
    }


def test_finds_thunderbird_and_never_offers_to_rewrite_its_files(user):
    profile = user / ".thunderbird/x1y2.default-release"
    expected = {
        "Mail/Local Folders/Inbox": "ham",
        "Mail/Local Folders/Trash.sbd/Old": None,
        "ImapMail/imap.example.org/INBOX.sbd/Family": "ham",
        "ImapMail/imap.example.org/Junk": "spam",
    }
    for name in expected:
        write_mbox(profile / name)
        (profile / f"{name}.msf").write_text("// <!-- <mdb:mork:z v='1.4'/> -->")
    (profile / "prefs.js").touch()
    write_mbox(profile / "cache2/entries/ABCD")
    assert proposal(profile) == expected
    assert {folder.kind for folder in propose([], {}, Config())} == {"other"}


def test_finds_a_maildir_that_has_lost_its_empty_folders(user):
    for name, label in [("Maildir", "ham"), ("Maildir/.Junk", "spam")]:
        (user / name / "new").mkdir(parents=True)
        deliver(user / name, make_mail(label, 1))
    assert proposal(user) == {"Maildir": "ham", "Maildir/.Junk": "spam"}


def test_messages_with_a_from_line_are_not_folders_and_new_is_just_a_name(user):
    for name in ("inbox/1", "inbox/2", "spam/a.eml", "new/b.eml"):
        write_mbox(user / "Mail" / name)
    (user / "Mail/inbox/.mh_sequences").touch()
    assert proposal(user) == {"Mail/inbox": "ham", "Mail/spam": "spam", "Mail/new": "ham"}


def test_the_users_labels_prevail(user, maildir):
    odd = make_maildir(maildir / ".Rubbish")
    assert proposal(user, [maildir], {str(odd): "spam"}) == {
        "Maildir": "ham",
        "Maildir/.Junk": "spam",
        "Maildir/.Rubbish": "spam",
        "Maildir/.Trash": None,
    }


def test_compressed_archives_are_found_but_never_written_to(user):
    (user / "mail").mkdir()
    for name in ("2019.xz", "procmail.log.1.xz"):
        (user / "mail" / name).write_bytes(lzma.compress(as_mbox(make_many("ham", 2))))
    (user / "mail/loop").symlink_to("loop")
    assert propose([], {}, CONFIG) == [Found(f"{user}/mail/2019.xz", "filed", "other")]


def test_an_account_that_thunderbird_caches_is_offered_in_place_of_the_cache(user):
    profile = user / ".var/app/net.thunderbird.Thunderbird/.thunderbird/x.default"
    for name in ("ImapMail/imap.example-1.org/INBOX", "Mail/Local Folders/Old"):
        write_mbox(profile / name)
    settings = {
        "directory-rel": '"[ProfD]ImapMail/imap.example-1.org"',
        "hostname": '"imap.example.org"',
        "socketType": 3,
        "type": '"imap"',
        "userName": '"me@example.org"',
    }
    lines = (
        f'user_pref("mail.server.server2.{name}", {value});\n' for name, value in settings.items()
    )
    (profile / "prefs.js").write_text("".join(lines))
    assert [folder[:2] for folder in propose([], {}, CONFIG)] == [
        (f"{profile}/Mail/Local Folders/Old", "filed"),
        ("imaps://me@example.org@imap.example.org/", "account"),
    ]
    assert propose([str(profile / "ImapMail")], {}, CONFIG)[0].role == "account"


def test_only_the_users_own_folders_are_proposed_and_the_servers_junk_first(monkeypatch):
    with Dovecot(SHARED_NAMESPACE) as dovecot, ImapProxy(dovecot) as proxy:
        with dovecot.client("ann") as client:
            for name in ("Bulk", "Archive/Spam", "Contacts"):
                client.create_folder(name)
            for name in ("INBOX", "Junk"):
                client.create_folder(f"Other Users/bob/{name}")
        # The provider's server is played by ours.
        monkeypatch.setattr(discovery, "account_of", lambda _: parse_address(proxy.url("ann"))[0])
        for _ in ("with namespaces", "without"):
            found = propose(["ann@example.org"], {}, CONFIG)
            assert [(folder.name.split("/", 3)[3], folder.role) for folder in found] == [
                ("INBOX", "inbox"),
                ("Junk", "junk"),
                ("Archive/Spam", "junk"),
                ("Bulk", "unclear"),
                ("Contacts", "not mail"),
                ("Trash", "trash"),
            ]
            proxy.hide("NAMESPACE")
