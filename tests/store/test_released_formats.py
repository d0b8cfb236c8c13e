"""Every release must work with the models that earlier ones wrote.

Each folder in `formats` holds a model, its export and the mail that it learned. Before releasing a
new format, add its folder with `python -m tests.store.test_released_formats`. Never remake one.
"""

import shutil
import tempfile
from pathlib import Path

import pytest

from spamfilter import SpamFilter
from spamfilter.message.identity import identity
from spamfilter.store.base import FORMAT_VERSION
from tests.support.mail import as_mbox, make_many
from tests.support.models import UNSEEN, labels_of, learn, scores, whole_model
from tests.support.programs import spamfilter

FORMATS = Path(__file__).with_name("formats")
VERSIONS = sorted(int(folder.name) for folder in FORMATS.iterdir())
EACH = 12


def make_sample(folder):
    folder.mkdir(exist_ok=True)
    mail = {label: make_many(label, EACH) for label in ("ham", "spam")}
    for label, messages in mail.items():
        (folder / f"{label}.mbox").write_bytes(as_mbox(messages))
    with tempfile.TemporaryDirectory() as home:
        learn(home, **mail)
        spamfilter("export", "--home", home, "--replace", folder / "model.jsonl")
        shutil.copyfile(Path(home, "model.sqlite"), folder / "model.sqlite")


def install(folder, form, home):
    if form == "model.sqlite":
        home.mkdir()
        shutil.copyfile(folder / form, home / form)
    else:
        spamfilter("import", "--home", home, folder / form)


def read_mbox(path):
    return [part.partition(b"\n")[2] for part in path.read_bytes().split(b"\n\nFrom ")]


@pytest.mark.parametrize("form", ["model.sqlite", "model.jsonl"])
@pytest.mark.parametrize("version", VERSIONS)
def test_a_released_model_still_works(home, version, form):
    folder = FORMATS / str(version)
    install(folder, form, home)
    ham, spam = read_mbox(folder / "ham.mbox"), read_mbox(folder / "spam.mbox")
    header, ledger = whole_model(home)
    assert header.messages == [EACH, EACH]
    with SpamFilter(home) as spam_filter:
        identities = [identity(raw) for raw in ham + spam]
        assert labels_of(spam_filter, identities) == ["ham"] * EACH + ["spam"] * EACH
        results = list(spam_filter.classify_many(UNSEEN))
        assert [result.score > 0 for result in results] == [False] * 4 + [True] * 4
        assert [result.verdict for result in results[:4]] == ["ham"] * 4
        assert "ham" not in [result.verdict for result in results[4:]]
        assert spam_filter.forget(ham + spam).forgotten == 2 * EACH
        assert spam_filter.status().tokens == 0
        assert spam_filter.learn(ham, spam).new == 2 * EACH
    # A later tokenizer may add tokens, but those of old must hash as they did.
    anew = {entry.identity: tokens(entry) for entry in whole_model(home)[1]}
    assert all(set() < tokens(entry) <= anew[entry.identity] for entry in ledger)


@pytest.mark.parametrize("version", VERSIONS)
def test_a_released_export_scores_as_its_model(tmp_path, version):
    for form in ("model.sqlite", "model.jsonl"):
        install(FORMATS / str(version), form, tmp_path / form)
    assert scores(tmp_path / "model.sqlite") == scores(tmp_path / "model.jsonl")


def tokens(entry):
    return {entry.vector[start : start + 5] for start in range(0, len(entry.vector), 6)}


if __name__ == "__main__":
    make_sample(FORMATS / str(FORMAT_VERSION))
