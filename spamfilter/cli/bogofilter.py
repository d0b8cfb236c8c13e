"""`spamfilter-bogofilter`: answer the calls that mail programs and scripts make to bogofilter."""

import getopt
import os
import sys
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import cache
from itertools import chain, islice, pairwise
from typing import TYPE_CHECKING, BinaryIO

from spamfilter.cli.main import prepare_process
from spamfilter.delivery.reasons import describe_fault
from spamfilter.errors import ConfigError, MailboxError
from spamfilter.message.stamp import header_pattern, splice
from spamfilter.results import Change, Label, Lesson, Result
from spamfilter.system.display import printable

if TYPE_CHECKING:
    from spamfilter.accounts.history.lessons import LessonLog
    from spamfilter.engine.spam_filter import SpamFilter

EXIT_CODES = {"spam": 0, "ham": 1, "unsure": 2}
FAULT = 3

USAGE = """Usage: spamfilter-bogofilter [OPTIONS] < MESSAGE

  Classify or learn as bogofilter would be asked to, with spamfilter's model.
  Exits 0 for spam, 1 for ham, 2 for unsure and 3 for any fault.

Classifying:
  -p, --passthrough          Copy the message, with an X-Bogosity header.
  -e, --ham-true             Exit 0 for every verdict.
  -u, --update-as-scored     Learn the message, unless it is unsure or was learned before.
  -v, --verbosity            Print the X-Bogosity header.
  -t, --terse                Print S, H or U, and the probability.
  -T, --fixed-terse-format   The same; twice, only the probability.
Learning:
  -s, --register-spam        Learn as spam.
  -n, --register-ham         Learn as ham.
  -S, --unregister-spam      Forget what was learned as spam.
  -N, --unregister-nonspam   Forget what was learned as ham.
Input and output:
  -I, --input-file FILE      Read this, not standard input.
  -O, --output-file FILE     Write this, not standard output.
  -M, --classify-mbox        The input is an mbox.
  -b, --classify-stdin       Each line of standard input is the path of a message or a folder.
  -B, --classify-files PATH...  The same, with the paths as arguments.
  -d, --bogofilter-dir DIR   The home folder. Default: $SPAMFILTER_HOME, else ~/.spamfilter.
Others:
  -h, --help; -V, --version. These change nothing: -C, --no-config-file; -q, --quiet; --unicode."""

# As getopt wants them: "=" follows a name that takes a value.
_LETTERS = {
    "passthrough": "p",
    "ham-true": "e",
    "update-as-scored": "u",
    "verbosity": "v",
    "terse": "t",
    "fixed-terse-format": "T",
    "register-spam": "s",
    "register-ham": "n",
    "unregister-spam": "S",
    "unregister-nonspam": "N",
    "input-file=": "I:",
    "output-file=": "O:",
    "classify-mbox": "M",
    "classify-stdin": "b",
    "classify-files": "B",
    "bogofilter-dir=": "d:",
    "help": "h",
    "version": "V",
    "no-config-file": "C",
    "quiet": "q",
    "unicode=": "",
}
_CLASHES = ("sn", "SN", "sS", "nN", "bB", "bI", "BI", *(a + b for a in "pu" for b in "snSN"))
_OLD_VERDICT = header_pattern("X-Bogosity")

Named = tuple[str, bytes]
"""The path that was given for a message, if any, and its bytes."""


class Call:
    """The command line, by each option's letter."""

    def __init__(self, words: list[str]) -> None:
        try:
            given, self.paths = getopt.gnu_getopt(words, "".join(_LETTERS.values()), list(_LETTERS))
        except getopt.GetoptError as error:
            raise ConfigError(f"{error}. See --help for those that are served.") from None
        letters = {f"--{name.rstrip('=')}": letter[:1] for name, letter in _LETTERS.items()}
        options = [(letters.get(name, name[1]), value) for name, value in given]
        self.values = dict(options)
        self.counts = Counter(letter for letter, _ in options)
        for first, second in map(tuple, _CLASHES):
            if first in self and second in self:
                raise ConfigError(f"-{first} and -{second} cannot be given together.")
        if self.counts["v"] > 1:
            raise ConfigError("-vv is not served. For a verdict's reasons, use spamfilter explain.")
        if self.paths and "B" not in self:
            raise ConfigError(f"{self.paths[0]} is not an option. Give paths after -B.")

    def __contains__(self, letter: str) -> bool:
        return letter in self.counts

    def named_paths(self) -> Iterable[str] | None:
        """Return the paths of -B or -b, the latter as they arrive; else None."""
        if "b" in self:
            return filter(None, (os.fsdecode(line.rstrip(b"\r\n")) for line in sys.stdin.buffer))
        return self.paths if "B" in self else None


def main() -> None:
    prepare_process()
    try:
        status = _answer(sys.argv[1:])
    except (Exception, KeyboardInterrupt) as error:
        # A traceback's exit code would read as ham.
        _complain(error)
        status = FAULT
    sys.exit(status)


def _answer(words: list[str]) -> int:
    with ExitStack() as files:
        output = files.enter_context(open(1, "wb", closefd=False))
        try:
            call = Call(words)
        except ConfigError:
            # Some recipes take whatever comes out for the message, even after a fault.
            if _wants_passthrough(words) and not sys.stdin.isatty():
                output.write(sys.stdin.buffer.read())
            raise
        if "h" in call or "V" in call:
            text = USAGE if "h" in call else f"spamfilter-bogofilter version {_version()}"
            output.write(f"{text}\n".encode())
            return 0
        if any(letter in call for letter in "snSN"):
            _register(call)
            return 0
        if "O" in call:
            target, inputs = call.values["O"], [call.values.get("I", "/dev/stdin"), *call.paths]
            if os.path.isfile(target) and any(os.path.samefile(target, each) for each in inputs):
                raise ConfigError(f"-O would overwrite the input, {target}.")
            output = files.enter_context(open(target, "wb"))
        return _Classifier(call, output, files).run()


def _wants_passthrough(words: list[str]) -> bool:
    return any(
        word == "--passthrough" or (word[:1] == "-" and word[1:].isalpha() and "p" in word)
        for word in words
    )


def _open_filter(call: Call) -> "SpamFilter":
    from spamfilter.engine.spam_filter import SpamFilter
    from spamfilter.system.parallel import CORES

    return SpamFilter(call.values.get("d"), workers=CORES)


def _register(call: Call) -> None:
    from spamfilter.accounts.history.lessons import LessonLog
    from spamfilter.mailboxes import read_mail
    from spamfilter.message.identity import identity

    paths = call.named_paths()
    if paths is None and "I" in call:
        paths = [call.values["I"]]
    # To bogofilter a path is always a file's, never standard input or an IMAP address.
    places = ["-"] if paths is None else list(map(os.path.abspath, paths))
    with _open_filter(call) as spam_filter:
        mails = read_mail(places, spam_filter.home, spam_filter.config, as_ham="n" in call)
        log = LessonLog()
        messages = log.noting(mails, places[0] if len(places) == 1 else "", "named")
        if "s" in call or "n" in call:
            label: Label = "spam" if "s" in call else "ham"
            first = list(islice(messages, 2))
            lessons = (Lesson(raw, label, firm=len(first) == 1) for raw in chain(first, messages))
            # This undoes the other label, so -Ns and -Sn need nothing more.
            _, changes, names = spam_filter.teach(lessons, moves_correct=True)
        else:
            names, label = list(map(identity, messages)), "spam" if "S" in call else "ham"
            pairs = zip(names, spam_filter.learned(names), strict=True)
            unwanted = (name for name, was in pairs if was and was.label == label)
            changes = spam_filter.restore(dict.fromkeys(unwanted))
        _record(spam_filter, log, names, changes)


def _record(
    spam_filter: "SpamFilter", log: "LessonLog", identities: list[bytes], changes: list[Change]
) -> None:
    from spamfilter.accounts.history.acts import Act
    from spamfilter.accounts.history.recording import record

    act = Act("bogofilter")
    log.add_to(act, identities, changes)
    record(act, spam_filter, _say)


class _Classifier:
    def __init__(self, call: Call, output: BinaryIO, files: ExitStack) -> None:
        self._call = call
        self._output = output
        self._files = files
        self._filter = cache(lambda: files.enter_context(_open_filter(call)))
        self._lessons: list[Lesson] = []
        self._status = 0
        self._has_failed = False

    def run(self) -> int:
        """Return the exit code, which is that of the last verdict."""
        if (paths := self._call.named_paths()) is None:
            source = self._files.enter_context(open(self._call.values.get("I", 0), "rb"))  # noqa: SIM115
            self._judge_all(("", raw) for raw in self._split(source))
        for path in paths or ():
            try:
                self._judge_all(self._read(path))
            except (OSError, MailboxError) as error:
                self._fail(error)
                if "p" not in self._call:
                    # Claws Mail waits for a line about every path.
                    self._report(path, b"", Result.unscored("unreadable"))
            self._output.flush()
        if self._lessons:
            self._update()
        return FAULT if self._has_failed else 0 if "e" in self._call else self._status

    def _read(self, path: str) -> Iterator[Named]:
        if os.path.isdir(path):
            from spamfilter.mailboxes import read_mail

            mails = read_mail([path], self._filter().home, self._filter().config)
            return ((mail.source, mail.raw) for mail in mails)
        return self._read_file(path)

    def _read_file(self, path: str) -> Iterator[Named]:
        with open(path, "rb") as file:
            yield from ((path, raw) for raw in self._split(file))

    def _split(self, file: BinaryIO) -> Iterator[bytes]:
        """Yield the input's messages with their framing, so that -p loses no byte."""
        if "M" not in self._call:
            yield file.read()
            return
        from spamfilter.mailboxes.forms import padding
        from spamfilter.mailboxes.framing import LOOKAHEAD, split_mbox

        head = file.read(LOOKAHEAD)
        held = bytearray(head[padding(head) :])
        if not held.startswith(b"From "):
            yield head + file.read()
            return
        if "p" in self._call:
            self._output.write(head[: padding(head)])

        def read(size: int) -> bytes:
            held.extend(block := file.read(size))
            return block

        for start, end in pairwise(entry[0] for entry in split_mbox(read, bytes(held))):
            yield bytes(held[: end - start])
            del held[: end - start]
        yield bytes(held)

    def _judge_all(self, messages: Iterator[Named]) -> None:
        """Report on every message, even after a fault: with -p, the report is the mail itself."""
        waiting: deque[Named] = deque()

        def feed() -> Iterator[bytes]:
            for named in messages:
                waiting.append(named)
                yield named[1]

        try:
            for result in self._filter().classify_many(feed()):
                self._report(*waiting.popleft(), result)
        except (OSError, MailboxError):
            raise
        except Exception as error:
            self._fail(error)
            for named in chain(waiting, messages):
                self._report(*named, Result.unscored("fault"))

    def _fail(self, error: Exception) -> None:
        _complain(error)
        self._has_failed = True

    def _report(self, path: str, raw: bytes, result: Result) -> None:
        call, self._status = self._call, EXIT_CODES[result.verdict]
        if "u" in call and result.verdict != "unsure" and not result.ruling:
            self._lessons.append(Lesson(raw, result.verdict))
        if "p" in call:
            self._output.writelines(splice(raw, f"{_header(result)}\n".encode(), _OLD_VERDICT))
        elif line := _line(call, result):
            self._output.write(os.fsencode(f"{path} {line}\n" if path else f"{line}\n"))

    def _update(self) -> None:
        """Learn our own verdicts, but never over what somebody has taught."""
        from spamfilter.accounts.history.lessons import LessonLog
        from spamfilter.mailboxes import Mail
        from spamfilter.message.identity import identity

        learned = self._filter().learned([identity(lesson.raw) for lesson in self._lessons])
        pairs = zip(self._lessons, learned, strict=True)
        lessons, log = [lesson for lesson, was in pairs if was is None], LessonLog()
        for lesson in lessons:
            log.note("", "verdict", Mail(lesson.raw, source=""), lesson.raw)
        taught = self._filter().teach(lessons)
        _record(self._filter(), log, taught.identities, taught.changes)


def _line(call: Call, result: Result) -> str | None:
    letter = result.verdict[0].upper()
    if call.counts["T"] > 1:
        return f"{result.probability:.16f}"
    if "T" in call:
        return f"{letter} {result.probability:g}"
    if "t" in call:
        return f"{letter} {result.probability:.6f}"
    return _header(result) if "v" in call else None


def _header(result: Result) -> str:
    # Recipes match these very words, "tests=bogofilter" included.
    return (
        f"X-Bogosity: {result.verdict.title()}, tests=bogofilter, "
        f"spamicity={result.probability:.6f}, version={_version()}"
    )


@cache
def _version() -> str:
    from importlib.metadata import version

    return version("spamfilter")


def _complain(error: BaseException) -> None:
    _say(describe_fault(error))


def _say(text: str) -> None:
    with suppress(OSError):
        os.write(2, os.fsencode(f"spamfilter-bogofilter: {printable(text)}\n"))
