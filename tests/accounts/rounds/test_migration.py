"""What 0.1.1 stored goes on working: its guesses stay guesses, and its rescues stay rescues."""

import pytest

from spamfilter import SpamFilter
from spamfilter.accounts.rounds import migration
from spamfilter.accounts.rounds.rules import JUNK_DAYS
from spamfilter.message.identity import identity
from tests.accounts.rounds.formats.write_1 import MAIL
from tests.support.folders import command
from tests.support.round_faults import unpack_format_1


@pytest.fixture
def inbox(tmp_path, home):
    return unpack_format_1(tmp_path)


def labels():
    with SpamFilter() as spam_filter:
        held = spam_filter.learned(list(map(identity, MAIL.values())))
    return {name: learned.label for name, learned in zip(MAIL, held, strict=True) if learned}


def stored(maildir):
    messages = {
        file.read_bytes() for place in ("new", "cur") for file in maildir.glob(f"{place}/*")
    }
    return {name for name, raw in MAIL.items() if raw in messages}


@pytest.mark.parametrize("line", ["old", "new"])
def test_the_cron_line_goes_on_where_it_left_off(inbox, pass_days, line):
    def cron():
        if line == "old":
            command("filter", inbox, "--move-spam-to", inbox / ".Junk")
        command("sync" if line == "old" else "run")

    cron()
    cron()
    by_hand = {
        "rescued": "ham",
        "rescued since the last sync": "ham",
        "junked since the last sync": "spam",
    }
    assert labels() == by_hand
    assert {name for name in stored(inbox) if "rescued" in name or "spam" in name} == {
        "rescued",
        "rescued since the last sync",
    }
    assert {"not yet filtered", "stamped and not filed"} < stored(inbox / ".Junk")
    pass_days(JUNK_DAYS)
    cron()
    assert labels().keys() >= {"waiting ham"}
    assert not labels().keys() & {"waiting unsure", "forgotten"}


def test_sync_reads_afresh_what_the_older_tokenizer_read(inbox):
    with SpamFilter() as spam_filter:
        assert spam_filter.status().stale == 120
        command("sync")
        assert spam_filter.status().stale == 0


def test_an_upgrade_that_is_cut_short_is_done_again(inbox, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(migration, "_earlier_copies", lambda *_: 1 / 0)
        command("sync")
    command("sync")
    assert labels()["rescued since the last sync"] == "ham"


def test_after_an_old_export_unsorted_spam_does_not_become_ham(inbox, tmp_path, monkeypatch):
    monkeypatch.setenv("SPAMFILTER_HOME", str(tmp_path / "laptop"))
    command("import", tmp_path / "export.jsonl")
    command("init", inbox, "--yes")
    unsorted = {"not yet filtered", "stamped and not filed", "waiting unsure", "filed by procmail"}
    assert not labels().keys() & unsorted
