"""A release that adds a field and a measure opens the models that came before it."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import spamfilter
from tests.support.mail import as_mbox, make_many
from tests.support.models import UNSEEN

RELEASED = Path(__file__).parents[1] / "store/formats/1"


def edit(path, pattern, replacement):
    text, count = re.subn(pattern, replacement, path.read_text())
    assert count == 1
    path.write_text(text)


@pytest.fixture(scope="module")
def later(tmp_path_factory):
    """Run the commands of a copy of the package that has one more row in each table."""
    from spamfilter.features.fields import FIELDS, TOKENIZER_VERSION

    root = tmp_path_factory.mktemp("later")
    package = shutil.copytree(Path(spamfilter.__file__).parent, root / "spamfilter")
    version = TOKENIZER_VERSION + 1
    field = f'Field({len(FIELDS)}, "opening", "body", 90, PROSE, since={version}),'
    edit(package / "features/fields.py", r"\n\)\nFIELD_NAMES", f"{field})\nFIELD_NAMES")
    edit(
        package / "features/fields.py", r"TOKENIZER_VERSION = \d+", f"TOKENIZER_VERSION = {version}"
    )
    measure = 'Measure("root size", lambda survey: survey.tokens**0.5 / 50, 0, 0.3),'
    edit(package / "engine/measures.py", r"\n\)\nMEASURE_NAMES", f"{measure})\nMEASURE_NAMES")

    def run(*arguments, stdin=b"", folder=root):
        program = (sys.executable, "-c", "from spamfilter.cli.main import main; main()")
        done = subprocess.run([*program, *arguments], input=stdin, capture_output=True, cwd=folder)
        return (done.stdout + done.stderr).decode()

    return run


@pytest.mark.parametrize("form", ["model.sqlite", "model.jsonl"])
def test_a_released_model_scores_at_once_and_then_gains_them(later, home, tmp_path, form):
    def scores(**options):
        lines = later("classify", "--json", "-", stdin=as_mbox(UNSEEN), **options).splitlines()
        return [json.loads(line)["score"] for line in lines]

    def stale():
        return json.loads(later("status", "--json"))["stale"]

    home.mkdir()
    shutil.copyfile(RELEASED / "model.sqlite", home / "model.sqlite")
    today = scores(folder=tmp_path)
    if form == "model.jsonl":
        assert "Imported 12 ham and 12 spam" in later("import", "--replace", RELEASED / form)
    assert scores() == pytest.approx(today, abs=1e-9)
    assert stale() == 24

    # One class alone gives the new field no say, or it would take all mail for that class.
    assert "Learned 3 new" in later("train", "--spam", "-", stdin=as_mbox(make_many("spam", 3, 70)))
    assert "opening" not in later("explain", "-", stdin=UNSEEN[0])
    assert stale() == 24

    said = later("train", "--ham", RELEASED / "ham.mbox", "--spam", RELEASED / "spam.mbox")
    assert "24 already known" in said
    assert stale() == 0
    assert "opening" in later("explain", "-", stdin=UNSEEN[0])
    assert [score > 0 for score in scores()] == [False] * 4 + [True] * 4
    assert "Upgrade spamfilter" in later("classify", "-", stdin=UNSEEN[0], folder=tmp_path)
