"""What can go wrong between a host and Redis."""

import itertools
import os
import signal
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from spamfilter import SpamFilter
from spamfilter.errors import ConfigError, StoreError, StoreUnavailableError
from spamfilter.store import redis_lock, redis_server
from spamfilter.store.base import SHARDS
from spamfilter.store.redis import FRESH_SECONDS
from tests.support.daemon import Daemon, run_hook, wait_for
from tests.support.mail import make_many
from tests.support.models import HAM, SPAM, UNSEEN, commit, learn, scores, store_of, whole_model
from tests.support.programs import spamfilter
from tests.support.redis import PASSWORD

TELL_SPAM = ("Message-class: spam", "Set: local")


@pytest.fixture
def trained(home, server):
    learn(server.make_home(home), HAM, SPAM)
    return home


@pytest.fixture
def preloaded(trained):
    with SpamFilter(trained) as spam_filter:
        spam_filter.preload()
        yield spam_filter


def scores_of(spam_filter):
    time.sleep(FRESH_SECONDS)
    return [spam_filter.classify(raw).score for raw in UNSEEN]


def assert_no_litter(server, messages):
    for key in ("summaries", "vectors"):
        assert server.client.hlen(f"spamfilter:site:{key}") == messages


def many_entries(home, count):
    entry = whole_model(home)[1][0]
    return [entry._replace(identity=b"%16d" % number) for number in range(count)]


def commit_entries(store, entries):
    commit(store, store.read().header, entries)


def test_two_daemons_share_corrections_and_outlast_a_restart(trained, server, tmp_path):
    with Daemon(trained) as first, Daemon(server.make_home(tmp_path / "other")) as second:
        before = second.score(UNSEEN[0])
        assert b"DidSet" in first.ask("TELL", UNSEEN[0], *TELL_SPAM)
        told = time.monotonic()
        corrected = first.score(UNSEEN[0])
        assert corrected > 0 > before
        wait_for(lambda: second.score(UNSEEN[0]) == corrected)
        assert time.monotonic() - told < 1

        mail, taught = make_many("spam", 16, 100), []

        def teach(daemon):
            for raw in mail:
                wait_for(lambda raw=raw: b"EX_OK" in daemon.ask("TELL", raw, *TELL_SPAM))
                taught.append(raw)

        with ThreadPoolExecutor() as pool:
            teaching = pool.map(teach, (first, second))
            wait_for(lambda: len(taught) >= 12)
            server.kill()
            assert first.score(UNSEEN[-1]) > 0
            server.start()
            list(teaching)
        assert whole_model(trained)[0].messages == [30, 31 + len(mail)]
        (expected,) = scores(trained, UNSEEN[1:2])
        for daemon in (first, second):
            wait_for(lambda daemon=daemon: abs(daemon.score(UNSEEN[1]) - expected) < 0.001)
            assert PASSWORD not in daemon.log()
            assert "come back" not in daemon.log()


def test_a_process_sees_its_own_training_at_once(preloaded, trained):
    preloaded.classify(UNSEEN[0])
    learn(trained, spam=UNSEEN[:1])
    assert preloaded.status().spam == 31
    assert [preloaded.classify(UNSEEN[0]).score] == scores(trained, UNSEEN[:1])


def test_with_redis_down_only_training_fails(preloaded, trained, server, caplog):
    before = scores_of(preloaded)
    server.kill()
    assert scores_of(preloaded) == scores_of(preloaded) == before
    assert caplog.text.count("Scoring with the model in memory") == 1
    stamp = b"X-Spamfilter: unscored; reason=store-unavailable\n"
    assert run_hook(HAM[0], "--home", trained) == stamp + HAM[0]
    said = spamfilter("train", "--spam", "-", stdin=UNSEEN[0], status=1).stderr.decode()
    assert f"Redis at redis://127.0.0.1:{server.port}/0" in said
    server.start()
    learn(trained, spam=UNSEEN[:1])
    assert scores_of(preloaded) == scores(trained) != before


def test_a_frozen_redis_costs_one_time_out(preloaded, trained, server):
    before = scores_of(preloaded)
    with server.frozen():
        assert scores_of(preloaded) == before
        began = time.monotonic()
        for _ in range(8):
            with pytest.raises(StoreUnavailableError, match="not answering"):
                learn(trained, UNSEEN[:1], user="someone")
            assert scores_of(preloaded) == before
        assert time.monotonic() - began < 6
        assert b"unscored; reason=store-unavailable" in run_hook(HAM[0], "--home", trained)
    spamfilter("train", "--spam", "-", stdin=UNSEEN[0])
    wait_for(lambda: scores_of(preloaded) != before, 2)


def test_an_emptied_redis_is_reported_and_a_daemon_keeps_its_model(
    preloaded, trained, server, caplog
):
    before = scores_of(preloaded)
    server.client.flushall()
    assert scores_of(preloaded) == before
    assert "come back empty" in caplog.text
    assert b"come back empty" in spamfilter("status").stderr
    assert b"come back empty" in spamfilter("train", "--spam", "-", stdin=HAM[0]).stderr
    learn(trained, SPAM[:1])
    assert scores_of(preloaded) == before
    learn(trained, SPAM, HAM)
    assert scores_of(preloaded) == scores(trained) != before
    assert spamfilter("status").stderr == b""


@pytest.mark.parametrize("commits_since", [0, 1, 2])
def test_an_older_redis_is_reported_and_followed(
    preloaded, trained, server, tmp_path, caplog, commits_since
):
    older = server.dump()
    learn(trained, spam=UNSEEN[:1])
    scores_of(preloaded)
    server.restore(older)
    for raw in UNSEEN[4 : 4 + commits_since]:
        learn(server.make_home(tmp_path / "other"), spam=[raw])
    found = scores_of(preloaded)
    assert caplog.text.count("come back older") == 1
    assert found == scores(trained)
    assert b"come back older" in spamfilter("status").stderr


@pytest.mark.parametrize("goes_back", [False, True])
def test_a_read_in_parts_is_of_one_revision(trained, server, monkeypatch, goes_back):
    older = server.dump()
    learn(trained, spam=UNSEEN[:1])
    with store_of(trained) as store:
        read_once, parts = store._read_once, itertools.count()

        def disturbed(*arguments):
            if next(parts) == 4:
                server.restore(older) if goes_back else learn(trained, spam=HAM)
            return read_once(*arguments)

        monkeypatch.setattr(store, "_read_once", disturbed)
        assert store.read(range(SHARDS)) == store.read(range(SHARDS))
        assert next(parts) > 4


def test_a_killed_writer_leaves_no_lock_and_no_litter(trained, server):
    before, entries = whole_model(trained), many_entries(trained, 700)

    def dying():
        yield from entries
        os.kill(os.getpid(), signal.SIGKILL)

    if not (child := os.fork()):
        try:
            with store_of(trained) as store, store.writing():
                commit_entries(store, dying())
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
    assert 0 < server.client.pttl("spamfilter:site:lease") <= 5000
    assert server.client.hlen("spamfilter:site:vectors") > 60
    assert whole_model(trained) == before
    learn(trained, HAM[:1], HAM[1:2])
    assert_no_litter(server, 60)


def test_a_slow_writer_keeps_its_lease(trained, server, monkeypatch):
    monkeypatch.setattr(redis_lock, "LEASE_MILLISECONDS", 600)
    with store_of(trained) as store, store.writing():
        time.sleep(1)
        assert server.client.exists("spamfilter:site:lease")
    assert not server.client.exists("spamfilter:site:lease")


@pytest.mark.parametrize("sent", [0, 600])
def test_a_writer_whose_lease_ran_out_cannot_commit(trained, server, sent):
    entries = many_entries(trained, sent)

    def overtaken():
        yield from entries
        server.client.delete("spamfilter:site:lease")
        learn(trained, UNSEEN[:1])

    with store_of(trained) as store, pytest.raises(StoreError, match="Lost"), store.writing():
        commit_entries(store, overtaken())
    assert whole_model(trained)[0].messages == [31, 30]
    assert_no_litter(server, 61)


def test_a_commit_fails_if_redis_lost_its_first_parts(trained, server):
    before, entries = whole_model(trained), many_entries(trained, 1200)

    def interrupted():
        yield from entries[:600]
        earlier = server.dump()
        yield from entries[600:]
        del earlier[b"spamfilter:site:lease"]
        server.restore(earlier)

    with store_of(trained) as store, pytest.raises(StoreError, match="Lost"), store.writing():
        commit_entries(store, interrupted())
    assert whole_model(trained) == before


def test_a_commit_gives_up_on_a_redis_that_hangs(home, server, monkeypatch):
    monkeypatch.setattr(redis_server, "WRITE_SECONDS", 1)
    redis_server.find_server.cache_clear()
    learn(server.make_home(home), HAM, SPAM)
    entries = many_entries(home, 600)
    with ExitStack() as stack:

        def hanging():
            yield from entries
            stack.enter_context(server.frozen())

        store = stack.enter_context(store_of(home))
        with pytest.raises(StoreError, match=r"not answering.*unchanged"), store.writing():
            commit_entries(store, hanging())
    assert b'"ham": 30' in spamfilter("status", "--json").stdout


@pytest.mark.parametrize("room", [0, 300_000, 900_000])
def test_a_full_redis_refuses_training_but_still_scores_and_exports(trained, server, room):
    before, expected = whole_model(trained), scores(trained)
    used = server.client.info("memory")["used_memory"]
    server.client.config_set("maxmemory", used + room if room else 1)
    with pytest.raises(StoreError, match="maxmemory") as caught:
        learn(trained, make_many("ham", 700, 100))
    assert len(str(caught.value)) < 300
    assert (whole_model(trained), scores(trained)) == (before, expected)
    assert b"sha256" in spamfilter("export", "-").stdout
    assert_no_litter(server, 60)


def test_status_names_the_server_without_its_password(trained, server):
    said = spamfilter("status").stdout.decode()
    assert f"redis://127.0.0.1:{server.port}/0" in said
    assert PASSWORD not in said


@pytest.mark.parametrize(
    ("url", "kind"),
    [
        ("redis://:hush@{address}", StoreError),
        ("redis://nobody:hush@{address}", StoreError),
        ("redis://{address}?password=hush", StoreError),
        ("unix://:hush@{folder}/absent.sock", StoreUnavailableError),
        ("redis://:hush", ConfigError),
        ("redis://user:hush", ConfigError),
        ("redis://:hush/x@{address}", ConfigError),
        ("redis://{address}/hush@{address}", ConfigError),
        ("redis://{address}#hush@{address}", ConfigError),
        ("redis://{address}?hush@{address}", ConfigError),
        ("redis://:[hush@{address}", ConfigError),
        ("redis://{address}/hush", ConfigError),
        ("redis://{address}?db=hush", ConfigError),
        ("redis://{address}?pasword=hush", ConfigError),
        ("redis://{address}?socket_timeout=99&password=hush", ConfigError),
        ("redis://:hush@{address}?path=/x", ConfigError),
        ("redis://:hush@{address}?connection_class=x", ConfigError),
        ("unix://:hush@{folder}/absent.sock?port=1", ConfigError),
        ("redis://:hush@127..0.1", ConfigError),
        ("redis:/:hush@{address}", ConfigError),
    ],
)
def test_no_fault_shows_the_password(home, server, monkeypatch, url, kind):
    address = f"127.0.0.1:{server.port}"
    monkeypatch.setenv("SPAMFILTER_STORE", url.format(address=address, folder=home))
    with pytest.raises(kind) as caught:
        scores(home)
    assert "hush" not in "".join(traceback.format_exception(caught.value))
