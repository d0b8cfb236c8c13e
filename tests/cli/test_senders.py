"""`allow` and `block`, their files, and the lists on each route."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from spamfilter.delivery.models import Models
from spamfilter.engine.reading import read_or_give_up
from spamfilter.engine.senders.editing import put_on
from spamfilter.errors import ConfigError
from tests.support.daemon import (
    MILTER_GREETING,
    Daemon,
    connect,
    milter_message,
    read_milter_packets,
    run_hook,
    train,
)
from tests.support.folders import command
from tests.support.mail import as_mbox
from tests.support.programs import SPAMFILTER, spamfilter
from tests.support.senders import BOSS, FAIL, PASS, SERVER, mail_from, trust

CONFIRMED, UNCONFIRMED, FORGED = mail_from(BOSS, PASS), mail_from(BOSS), mail_from(BOSS, FAIL)
BLOCKED = mail_from("a@pests.example", label="ham")
RULINGS = [
    (CONFIRMED, "ham", "allowed"),
    (UNCONFIRMED, "unsure", "allowed"),
    (BLOCKED, "spam", "blocked"),
]


@pytest.fixture
def listed(home):
    train(home)
    trust(home, SERVER)
    command("allow", BOSS)
    command("block", "@pests.example")


def test_senders_are_added_listed_moved_and_removed(home):
    assert command("allow") == "spamfilter: No sender is allowed.\n"
    assert not home.exists()
    command("allow", "The Boss <Boss@Work.Example>", "bank.example", BOSS)
    assert command("allow") == command("allow", "--list") == f"@bank.example\n{BOSS}\n"
    assert command("block", BOSS) == f"Blocked {BOSS}, who was allowed.\n"
    command("allow", "--remove", "@bank.example")
    assert (home / "allowed.txt").read_text() == ""
    assert command("block") == f"{BOSS}\n"
    assert "No sender" in command("block", "--user", "ann")
    assert (home / "blocked.txt").stat().st_mode & 0o077 == 0
    with pytest.raises(ConfigError, match="not on the list"):
        command("block", "--remove", BOSS, "other@work.example")
    assert command("block") == f"{BOSS}\n"


@pytest.mark.parametrize(
    "sender",
    [
        "",
        "boss",
        "@",
        "boss@",
        "@com",
        "*",
        "a@b@c.example",
        "a*@b.example",
        "a@b..example",
        "\udce9@b.example",
        "a\x1b@b.example",
    ],
)
def test_what_is_no_sender_is_refused(home, sender):
    with pytest.raises(ConfigError, match="is no sender"):
        command("allow", BOSS, sender)
    assert not home.exists()


def test_a_file_edited_by_hand_is_understood_and_kept(home):
    home.mkdir()
    kept = b"# caf\xe9\nAnn <Ann@A.example>  # sister\n\n\t*@b.example \nnot a sender\n"
    (home / "allowed.txt").write_bytes(
        b"\xef\xbb\xbf" + kept.replace(b"\n", b"\r\n") + b"c@c.example, d@d.example"
    )
    done = spamfilter("allow")
    assert done.stdout == b"@b.example\nann@a.example\nc@c.example\nd@d.example\n"
    assert b"allowed.txt: skipped 'not a sender'" in done.stderr
    command("allow", "--remove", "c@c.example")
    assert (home / "allowed.txt").read_bytes() == kept + b"d@d.example\n"


def test_an_unreadable_list_junks_nothing(listed, home):
    (home / "allowed.txt").write_text(BOSS, encoding="utf-16")
    assert b"allowed.txt is not UTF-8" in spamfilter("doctor", status=1).stdout
    assert (
        run_hook(UNCONFIRMED, "--home", home)
        == b"X-Spamfilter: unscored; reason=bad-config\n" + UNCONFIRMED
    )


def test_a_list_that_is_a_link_stays_one(home, tmp_path):
    home.mkdir()
    (home / "allowed.txt").symlink_to(target := tmp_path / "dotfile")
    assert "until a server is trusted" in command("allow", BOSS)
    assert target.read_text() == f"{BOSS}\n"


def test_a_users_lists_hold_while_their_model_is_out_of_reach(home, server):
    home = server.make_home(home)
    train(home)
    command("allow", BOSS, "--user", "ann", "--home", home)
    models = Models(str(home))
    server.kill()
    results = [models.classify([read_or_give_up(UNCONFIRMED)], user) for user in ("ann", None)]
    assert [result.verdict for (result,) in results] == ["unsure", "spam"]


def test_changes_at_the_same_time_are_all_kept(home):
    senders = [f"a{number:02}@b.example" for number in range(20)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda each: put_on(str(home), "allowed", [each]), senders))
    assert command("allow").split() == senders


def test_commands_say_when_a_list_decided(listed, tmp_path):
    (mbox := tmp_path / "mbox").write_bytes(as_mbox([CONFIRMED, UNCONFIRMED, BLOCKED, FORGED]))
    rows = map(json.loads, command("classify", "--json", mbox).splitlines())
    expected = [*(each[1:] for each in RULINGS), ("spam", None)]
    assert [(row["verdict"], row.get("list")) for row in rows] == expected
    said = command("explain", mbox)
    assert f"good mail because you have allowed {BOSS}, and your server confirms" in said
    assert "though nothing confirms the sender. By its score alone it would be spam." in said
    assert "spam because you have blocked @pests.example" in said
    assert "your server reports that the sender is forged" in said
    command("filter", mbox, "--out", tmp_path / "out")
    for _, verdict, name in RULINGS:
        assert f"; list={name}\n" in (tmp_path / "out" / f"{verdict}.mbox").read_text()


def test_a_block_is_stamped_and_explained_without_a_model(home, tmp_path):
    command("block", "@pests.example")
    stamp = b"X-Spamfilter: spam; probability=0.5000; list=blocked\nX-Spam-Flag: YES\n"
    assert run_hook(BLOCKED, "--home", home) == stamp + BLOCKED
    (file := tmp_path / "a.eml").write_bytes(BLOCKED)
    assert "Verdict: spam, decided by the list of blocked senders" in command("explain", file)


def test_the_lists_hold_at_delivery(listed, home, tmp_path):
    alone = [run_hook(raw, "--home", home) for raw, *_ in RULINGS]
    with Daemon(home, "--milter", f"unix:{tmp_path}/milter") as daemon:
        for (raw, verdict, name), stamped in zip(RULINGS, alone, strict=True):
            value = stamped.partition(b"\n")[0].removeprefix(b"X-Spamfilter: ").decode()
            assert value.startswith(f"{verdict}; probability=")
            assert value.endswith(f"; list={name}")
            assert run_hook(raw, "--home", home) == stamped
            score, threshold = map(float, daemon.ask("CHECK", raw).split(b";")[1].split(b"/"))
            assert (score >= threshold) == (verdict == "spam")
            assert daemon.ask("SYMBOLS", raw).endswith(f",SPAMFILTER_{name.upper()}".encode())
            with connect(tmp_path / "milter") as client, client.makefile("rb") as replies:
                client.sendall(MILTER_GREETING + milter_message(raw))
                assert value.encode() in b"".join(read_milter_packets(replies))
        assert daemon.log().count("STAMP") == len(RULINGS)
        command("block", "--remove", "@pests.example")
        assert run_hook(BLOCKED, "--home", home).startswith(b"X-Spamfilter: ham")


def test_the_lists_hold_for_programs_that_call_bogofilter_and_teach_nothing(listed):
    program = SPAMFILTER.with_name("spamfilter-bogofilter")
    statuses = [subprocess.run([program, "-u"], input=raw).returncode for raw, *_ in RULINGS]
    assert statuses == [1, 2, 0]
    status = json.loads(command("status", "--json"))
    assert (status["ham"], status["spam"]) == (100, 100)
