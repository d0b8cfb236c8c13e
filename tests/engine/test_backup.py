"""`export` and `import`."""

import gzip
import hashlib
import io
import json
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from spamfilter import SpamFilter
from spamfilter.engine.backup import export_model, import_model
from spamfilter.engine.classifiers import CLASSIFIERS
from spamfilter.errors import SpamfilterError, StoreError
from tests.support.models import HAM, SPAM, UNSEEN, learn, scores, store_of, whole_model
from tests.support.programs import spamfilter


def export(home):
    with store_of(home) as store:
        return b"".join(export_model(store))


def restore(home, data):
    with store_of(home) as store:
        import_model(store, io.BufferedReader(io.BytesIO(data)), "the file", replace=True)


def edited(line, **values):
    """Change a line and make the checksum right again, as another program might."""

    def edit(data):
        records = [json.loads(each) for each in data.splitlines()[:-1]]
        records[line] |= {
            key: value(records) if callable(value) else value for key, value in values.items()
        }
        body = "".join(json.dumps(record) + "\n" for record in records).encode()
        return body + json.dumps({"sha256": hashlib.sha256(body).hexdigest()}).encode()

    return edit


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    home = tmp_path_factory.mktemp("source")
    learn(home, HAM, SPAM)
    learn(home, spam=HAM[:1])
    return home


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_a_model_moves_to_redis_and_back_and_goes_on_learning(home, server, tmp_path, classifier):
    with SpamFilter(home) as spam_filter:
        spam_filter.learn(HAM, SPAM, stemming="english" if classifier == "bernoulli" else None)
        spam_filter.retrain(classifier)
        spam_filter.learn(spam=HAM[:1])
    shared, back = server.make_home(tmp_path / "shared"), tmp_path / "back"
    restore(shared, export(home))
    restore(back, export(shared))
    assert export(back) == export(home)
    assert scores(home) == scores(shared) == scores(back)
    for each in (home, shared, back):
        learn(each, SPAM[:1], UNSEEN[:1])
    assert whole_model(home) == whole_model(shared) == whole_model(back)


def test_the_commands_overwrite_nothing_unasked(each_home, source, tmp_path):
    file = tmp_path / "model.jsonl"
    assert b"nothing to export" in spamfilter("export", file, status=1).stderr
    assert not list(tmp_path.glob("model*"))
    spamfilter("export", file, "--home", source)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    learn(each_home, SPAM[:5], UNSEEN)
    assert b"--replace" in spamfilter("export", file, status=1).stderr
    assert b"--replace" in spamfilter("import", file, status=1).stderr
    assert whole_model(each_home)[0].messages == [5, 8]
    with SpamFilter(each_home) as running:
        running.classify(HAM[0])
        assert b"29 ham and 31 spam" in spamfilter("import", file, "--replace").stdout
        assert [running.classify(raw).score for raw in UNSEEN] == scores(source)
    assert whole_model(each_home) == whole_model(source)


def test_a_users_model_goes_through_pipes(home, source):
    spamfilter("import", "-", "--user", "someone", stdin=export(source))
    assert spamfilter("export", "-", "--user", "someone").stdout == export(source)
    assert not any(scores(home))


def test_an_export_never_takes_the_place_of_the_model(home):
    learn(home, HAM, SPAM)
    spamfilter("export", "--replace", home / "model.sqlite", status=1)
    assert whole_model(home)[0].messages == [30, 30]


def test_an_export_is_of_one_moment(each_home):
    learn(each_home, HAM, SPAM)
    expected = export(each_home)
    with store_of(each_home) as store, ThreadPoolExecutor() as pool:
        lines = export_model(store)
        first = next(lines)
        training = pool.submit(learn, each_home, SPAM, HAM + UNSEEN)
        if not store.is_remote:
            training.result()
        assert first + b"".join(lines) == expected
    assert training.result().relabelled == 60


@pytest.mark.parametrize(
    "save",
    [
        gzip.compress,
        lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n") + b"\r\n",
        bytes.strip,
    ],
)
def test_an_export_survives_the_ways_files_are_saved(home, source, save):
    restore(home, save(export(source)))
    assert whole_model(home) == whole_model(source)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: b"", "not made by"),
        (lambda data: HAM[0], "not made by"),
        (lambda data: data[: len(data) // 2], "cut short"),
        (lambda data: data[: data.rindex(b'{"sha256')], "cut short"),
        (lambda data: gzip.compress(data)[:5000], "damaged"),
        (lambda data: data + data, "goes on"),
        (lambda data: data.replace(b'"label": "ham"', b'"label": "spam"', 1), "checksum"),
        (lambda data: data.replace(b"\n", b"\n[1]\n", 1), "damaged"),
        (edited(0, **{"spamfilter-export": 99}), "Upgrade"),
        (edited(0, fields=["other"]), "Upgrade"),
        (edited(0, stemming="unheard-of"), "unheard-of"),
        (edited(0, combiner=[1.0]), "combiner"),
        (edited(0, combiner=[float("nan")]), "not a number"),
        (edited(0, tokens=1), "add up"),
        (edited(0, combiner=[10**400]), "wrong kind"),
        (edited(0, combiner=["1.0"]), "wrong kind"),
        (edited(1, teacher="x" * 70_000), "teacher"),
        (edited(1, teacher="\ud800"), "teacher"),
        (edited(1, weight=-1), "weight"),
        (edited(1, label="eggs"), "label"),
        (edited(1, identity=lambda records: records[2]["identity"]), "twice"),
        (edited(1, vector="AAAA"), "vector"),
        (edited(1, measures="AAAA"), "damaged"),
    ],
)
def test_a_bad_export_changes_nothing(home, source, spoil, cause):
    learn(home, UNSEEN[:1], UNSEEN[-1:])
    before = whole_model(home)
    with pytest.raises(SpamfilterError, match=cause):
        restore(home, spoil(export(source)))
    assert whole_model(home) == before


def test_a_ledger_that_lost_an_entry_is_not_exported(home, server):
    learn(server.make_home(home), HAM, SPAM)
    server.client.hdel("spamfilter:site:vectors", 7)
    with pytest.raises(StoreError, match="damaged"):
        export(home)
