"""`spamfilter-bogofilter`, given the same calls as the real bogofilter."""

import re
import subprocess

import pytest

from spamfilter import SpamFilter
from spamfilter.message.identity import identity
from tests.support.daemon import ruin, train
from tests.support.mail import as_mbox, make_mail, make_many
from tests.support.programs import SPAMFILTER, require

OURS = SPAMFILTER.with_name("spamfilter-bogofilter")
HAM, SPAM = make_mail("ham", 1000), make_mail("spam", 1000)
UNSURE = b"Subject: zyx\n\nwvu\n"
MBOX = as_mbox([HAM, SPAM])
HEADER = re.compile(rb"(?m)^X-Bogosity: (\w+), tests=bogofilter, spamicity=\d\.\d{6}, version=.*\n")


def call(*words, stdin=b"", program=OURS, **options):
    done = subprocess.run([program, *words], input=stdin, capture_output=True, **options)
    assert b"Traceback" not in done.stderr
    return done


def learned(raw):
    with SpamFilter() as spam_filter:
        entry = spam_filter.learned([identity(raw)])[0]
    return entry and entry[:2]


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    """A folder with mail, and with a model for each program that the same calls have trained."""
    folder = tmp_path_factory.mktemp("desk")
    for name, program in (("ours", OURS), ("real", require("bogofilter"))):
        (folder / name).mkdir()
        for option, label in (("-n", "ham"), ("-s", "spam")):
            mbox = as_mbox(make_many(label, 100))
            assert call("-d", folder / name, option, stdin=mbox, program=program).returncode == 0
    for name, raw in {"ham": HAM, "a spam": SPAM, "mbox": MBOX}.items():
        (folder / name).write_bytes(raw)
    return folder


CALLS = [
    (["--unicode=yes"], SPAM),
    ([], HAM),
    ([], UNSURE),
    (["-e"], HAM),
    (["-v"], SPAM),
    (["-t"], HAM),
    (["-TT"], HAM),
    (["--fixed-terse-format", "--input-file=a spam"], b""),
    (["-T", "-b"], b"ham\na spam\n"),
    (["-M", "-T"], MBOX),
    (["-B", "-M", "-T", "mbox", "ham"], b""),
    (["-p", "-e"], b"X-Bogosity: Spam, forged\nX-Spam-Flag: YES\n" + HAM),
    (["--passthrough"], HAM.replace(b"\n", b"\r\n")),
    (["-Mpe"], MBOX),
    (["-s", "-n"], HAM),
    (["stray"], HAM),
    (["-I", "missing"], b""),
]


@pytest.mark.parametrize(("words", "stdin"), CALLS, ids=[" ".join(each[0]) for each in CALLS])
def test_it_answers_as_bogofilter_does(desk, words, stdin):
    def answer(name, program):
        done = call("-d", name, *words, stdin=stdin, program=program, cwd=desk)
        rest = HEADER.sub(b"", done.stdout)
        rest = re.sub(rb"(?m)(^| )[01](?:\.\d+)?$|(?<= )[\d.]+e-\d+$", b" P", rest)
        return done.returncode, HEADER.findall(done.stdout), rest.replace(b"  P", b" P")

    assert answer("ours", OURS) == answer("real", require("bogofilter"))


def test_claws_gets_each_answer_before_it_names_the_next_path(desk):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([OURS, "-d", "ours", "-T", "-b"], cwd=desk, **pipes) as child:
        for path, letter in ((b"a spam", b"S"), (b"missing", b"U"), (b"ham", b"H")):
            child.stdin.write(path + b"\n")
            assert child.stdout.readline().startswith(b"%s %s " % (path, letter))
    assert child.returncode == 3


def test_one_message_is_a_correction_and_can_be_taken_back(home):
    train(home)
    assert call("--register-ham", "--unicode=yes", stdin=SPAM).returncode == 0
    assert learned(SPAM) == ("ham", "firm")
    call("-S", stdin=SPAM)
    assert learned(SPAM) == ("ham", "firm")
    call("-Ns", stdin=call("-p", stdin=SPAM).stdout)
    assert learned(SPAM) == ("spam", "firm")
    call("--unregister-spam", stdin=SPAM)
    assert learned(SPAM) is None


def test_several_messages_are_a_folder(desk):
    assert call("-s", "-b", stdin=b"ham\na spam\n", cwd=desk).returncode == 0
    assert learned(SPAM) == ("spam", "assumed")


def test_updating_never_overrules_a_lesson(home):
    train(home)
    call("-n", stdin=SPAM)
    assert call("-uepM", stdin=as_mbox([HAM, SPAM, UNSURE])).returncode == 0
    assert list(map(learned, (HAM, SPAM, UNSURE))) == [("ham", "assumed"), ("ham", "firm"), None]


def test_an_mbox_may_open_with_a_byte_order_mark_and_a_blank_line(desk):
    mbox = b"\xef\xbb\xbf\n" + MBOX
    out = call("-d", desk / "ours", "-Mpe", stdin=mbox).stdout
    assert (HEADER.findall(out), HEADER.sub(b"", out)) == ([b"Ham", b"Spam"], mbox)


def test_untrained_it_is_unsure():
    assert call(stdin=SPAM).returncode == 2


@pytest.mark.parametrize("words", [["-p", "-e"], ["-Mpe"], ["-pe", "-o", "0.9"]], ids=str)
def test_a_fault_exits_3_and_costs_no_mail(home, words):
    train(home)
    ruin(home)
    done = call(*words, stdin=MBOX)
    assert (done.returncode, HEADER.sub(b"", done.stdout)) == (3, MBOX)


@pytest.mark.parametrize("option", ["-R", "--spam-cutoff", "-vv"])
def test_other_options_are_refused_by_name(option):
    done = call(option, stdin=HAM)
    assert (done.returncode, done.stdout) == (3, b"")
    assert option.encode() in done.stderr


def test_output_neither_destroys_the_input_nor_fails_in_silence(tmp_path):
    (path := tmp_path / "mail").write_bytes(HAM)
    assert call("-p", "-I", path, "-O", path).returncode == 3
    assert path.read_bytes() == HAM
    assert call("-pe", "-O", "/dev/full", stdin=HAM).returncode == 3


@pytest.mark.parametrize("option", ["-I", "-O", "-B"])
def test_a_file_that_cannot_be_opened_is_named_plainly(tmp_path, option):
    done = call(option, tmp_path / "no/such")
    assert done.returncode == 3 and b"no/such: No such file or directory." in done.stderr
