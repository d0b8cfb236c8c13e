"""A backup carries the accounts and what is waiting."""

import shutil

import pytest

from spamfilter.accounts.backup import export_accounts, read_records
from spamfilter.accounts.register import Account, load_accounts, save_accounts
from spamfilter.accounts.rounds.rules import HAM_DAYS
from spamfilter.errors import ConfigError, StoreError
from tests.support.folders import command, deliver, make_maildir, refile
from tests.support.mail import make_mail
from tests.support.person import HAM, SPAM, UNSURE
from tests.support.programs import spamfilter

RESCUED = make_mail("spam", 901)


def copy_mail(person, inbox):
    """Fetch all mail afresh, as a new computer would, so that no message keeps its key."""
    old = person.inbox
    for name in ("inbox", "archive", "junk"):
        folder = getattr(person, name)
        new = make_maildir(inbox / folder.relative_to(old))
        for file in sorted(folder.glob("[cn][ue][rw]/*")):
            deliver(new, file.read_bytes(), file.name.partition(":2,")[2])
        setattr(person, name, new)
    shutil.rmtree(old)


@pytest.mark.parametrize(
    "how", ["same place", "new user name", "new place", "init first", "accounts first"]
)
def test_a_restored_home_goes_on_where_it_left_off(person, tmp_path, monkeypatch, pass_days, how):
    monkeypatch.setenv("HOME", str(tmp_path))
    *_, rescued = (deliver(person.inbox, raw, "S") for raw in (HAM, UNSURE, SPAM, RESCUED))
    person.run()
    pass_days(HAM_DAYS - 1)
    command("export", tmp_path / "backup")
    refile(person.find(rescued, person.junk), person.inbox)

    person.home = tmp_path / "laptop"
    monkeypatch.setenv("SPAMFILTER_HOME", str(person.home))
    if how != "same place":
        copy_mail(person, tmp_path / "other/Maildir")
    if how == "new user name":
        monkeypatch.setenv("HOME", str(tmp_path / "other"))
    if how == "init first":
        command("init", person.inbox, "--yes")
    if how == "accounts first":
        person.home.mkdir()
        save_accounts(person.home, [Account("mine", str(person.inbox), str(person.junk))])
    said = command("import", tmp_path / "backup", "--replace")
    assert ("spamfilter init PATH" in said) == (how == "new place")
    if how == "new place":
        command("init", person.inbox, "--yes")

    assert not person.run().problems
    assert [account.inbox for account in load_accounts(person.home)] == [str(person.inbox)]
    assert load_accounts(person.home)[0].name in (str(person.inbox), "mine")
    assert [person.held(raw) for raw in (HAM, UNSURE, SPAM, RESCUED)] == [*[None] * 3, "firm ham"]
    pass_days(1)
    person.run()
    assert (person.held(HAM), person.held(UNSURE)) == ("assumed ham", None)


def test_an_import_leaves_a_homes_own_accounts(person, home, tmp_path):
    command("export", tmp_path / "backup")
    command("sync", "--stop", person.archive)
    before = (home / "accounts.toml").read_text()
    command("import", tmp_path / "backup", "--replace")
    assert (home / "accounts.toml").read_text() == before


@pytest.mark.parametrize(
    "change", [{"place": "moon"}, {"since": "x"}, {"identity": "z"}, {"marks": 2**70}], ids=str
)
def test_a_malformed_record_is_refused(person, home, change):
    *records, last = export_accounts(str(home))
    with pytest.raises(StoreError, match="Nothing was imported"):
        read_records([*records, {"copy": last["copy"] | change}])


@pytest.mark.parametrize("damaged", ["accounts.toml", "allowed.txt"])
def test_the_model_alone_never_replaces_an_export(person, home, tmp_path, damaged):
    backup = tmp_path / "backup"
    command("export", backup)
    whole = backup.read_bytes()
    (home / damaged).write_bytes(b"\0")
    with pytest.raises(ConfigError, match=f"was not replaced.*{damaged}"):
        command("export", backup, "--replace")
    assert backup.read_bytes() == whole
    assert b"Only the model" in spamfilter("export", tmp_path / "new", "--replace").stderr


def test_a_missing_export_is_named_plainly(tmp_path):
    with pytest.raises(ConfigError, match=r"^Cannot read .*gone: No such file"):
        command("import", tmp_path / "gone")
