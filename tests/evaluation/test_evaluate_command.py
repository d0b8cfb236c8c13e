import json
import os
from html.parser import HTMLParser

import pytest
from sklearn.metrics import roc_auc_score

from spamfilter.results import LABELS
from tests.support.mail import as_mbox, make_mail, make_many
from tests.support.programs import spamfilter

HOSTILE = '<script>alert(1)</script><img src="x" onerror="alert(2)"> $\\frac{ {{7*7}}'


@pytest.fixture
def folders(tmp_path):
    for label in LABELS:
        (tmp_path / f"{label}.mbox").write_bytes(as_mbox(make_many(label, 40)))
    return ["--ham", tmp_path / "ham.mbox", "--spam", tmp_path / "spam.mbox"]


@pytest.fixture
def index(tmp_path):
    lines = []
    for number in range(60):
        label = LABELS[number % 3 == 0]
        (tmp_path / f"mail {number}").write_bytes(make_mail(label, number))
        lines.append(f"{label} mail {number}\n")
    (tmp_path / "index").write_text("".join(lines))
    return tmp_path / "index"


def evaluate(*arguments):
    return json.loads(spamfilter("evaluate", "--json", *arguments).stdout)


def test_scores_are_written_in_order_and_bear_out_the_figures(index, tmp_path, home):
    found = evaluate("--index", index, "--scores", tmp_path / "scores")
    labels, scores = zip(
        *map(str.split, (tmp_path / "scores").read_text().splitlines()), strict=True
    )
    assert list(labels) == [line.split()[0] for line in index.read_text().splitlines()]
    area = roc_auc_score([label == "spam" for label in labels], list(map(float, scores)))
    assert found["roca_error_percent"] == pytest.approx(100 - 100 * area)
    assert (found["method"], found["ham"], found["spam"]) == ("replay", 40, 20)
    assert area > 0.95
    assert not home.exists()


def test_an_index_from_another_editor_reads_the_same(index):
    plain = evaluate("--index", index)
    text = index.read_text().replace("spam ", "SPAM\t").replace("\n", " \r\n")
    index.write_bytes(f"\ufeff# My mail\r\n\r\n{text}".rstrip().encode())
    assert evaluate("--index", index) == plain


def test_the_table_compares_classifiers_and_combiners(folders):
    shown = spamfilter("evaluate", *folders, "--compare").stdout.decode()
    assert shown.startswith("Replayed 40 ham and 40 spam")
    for row in ("(1-ROCA)%", "bernoulli", "multinomial", "logistic regression", "LDA", "QDA"):
        assert f"\n{row} " in shown


@pytest.mark.parametrize(("method", "value", "spam"), [("split", 0.5, 20), ("folds", 3, 40)])
def test_the_users_cutoffs_are_used_and_the_model_is_not(folders, home, method, value, spam):
    home.mkdir()
    (home / "config.toml").write_text('spam_cutoff = 1\nstore = "opening this would fail"')
    (home / "model.sqlite").write_bytes(b"and so would this")
    found = evaluate(*folders, f"--{method}", value, "--classifier", "multinomial")
    assert (found["method"], found["spam_unsure"], found["spam_caught"]) == (method, spam, 0)
    assert sorted(os.listdir(home)) == ["config.toml", "model.sqlite"]
    assert (home / "model.sqlite").read_bytes() == b"and so would this"


def test_old_ham_beside_new_spam_gets_a_warning(folders):
    folders[3].write_bytes(as_mbox(make_many("spam", 10, start=100)))
    assert b"The first 41 messages" in spamfilter("evaluate", *folders).stderr


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"ham mail 1\njunk mail 2\n", b"line 2: expected `ham PATH`"),
        (b"ham\n", b"line 1: expected"),
        (b"\xff\xfe\x00\x01", b"line 1: expected"),
        (b"ham mail 1\n\nspam gone\n", b"line 3: there is no file"),
        (b"ham mail 1\n", b"no spam to test on"),
        (b"", b"no ham to test on"),
    ],
)
def test_a_bad_index_is_named(index, content, complaint):
    index.write_bytes(content)
    assert complaint in spamfilter("evaluate", "--index", index, status=1).stderr


@pytest.mark.parametrize(
    "arguments",
    ["", "--ham a", "--index a --spam b", "--index a --split 0", "--index a --split .5 --folds 2"],
)
def test_options_that_do_not_fit_are_refused(arguments):
    assert b"Usage" in spamfilter("evaluate", *arguments.split(), status=2).stderr


def test_output_never_overwrites_the_mail(folders, index):
    for given, target in ((folders, folders[1]), (["--index", index], index.with_name("mail 7"))):
        before = target.read_bytes()
        refusal = spamfilter("evaluate", *given, "--scores", target, status=1).stderr
        assert b"Will not write over" in refusal
        assert target.read_bytes() == before


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_the_report_stands_alone_and_shows_misfiled_mail_as_text(folders, tmp_path):
    misfiled = make_mail("spam", 99).replace(b"Subject: ", f"Subject: {HOSTILE}\x1b ".encode())
    stray = tmp_path / "<b onclick=x>stray.eml"
    stray.write_bytes(misfiled)
    spamfilter("evaluate", *folders, "--ham", stray, "--report", tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    mistakes = page.text.partition("Filed as ham")[2]
    assert HOSTILE in mistakes and stray.name in mistakes and "\x1b" not in mistakes
    assert "deals" in page.text.partition("Signs of spam in the headers")[2].partition("Worst")[0]
    sources = [attributes["src"] for tag, attributes in page.tags if tag == "img"]
    assert len(sources) == 5 and all(each.startswith("data:image/") for each in sources)
    assert not {tag for tag, _ in page.tags} & {"script", "link", "a", "iframe", "b"}
    assert (tmp_path / "report.html").stat().st_mode & 0o077 == 0


def test_a_report_on_two_empty_messages_is_still_a_report(tmp_path):
    (tmp_path / "empty").write_bytes(b"")
    (tmp_path / "index").write_text("ham empty\nspam empty\n")
    report = tmp_path / "report.html"
    done = spamfilter("evaluate", "--index", tmp_path / "index", "--compare", "--report", report)
    assert b"Warning" not in done.stderr
    assert "Replayed 1 ham and 1 spam" in Page(report).text


def test_a_file_that_cannot_be_written_is_named_plainly(folders):
    done = spamfilter("evaluate", *folders, "--scores", "/dev/full", status=1)
    assert b"Cannot write /dev/full: No space" in done.stderr
