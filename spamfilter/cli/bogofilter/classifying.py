"""Judge the messages of a call, and report on each."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache
from itertools import chain, pairwise
from typing import BinaryIO

from spamfilter.cli.bogofilter.call import Call
from spamfilter.cli.bogofilter.output import (
    EXIT_CODES,
    FAULT,
    complain,
    verdict_header,
    verdict_line,
)
from spamfilter.errors import MailboxError
from spamfilter.message.stamp import header_pattern, splice
from spamfilter.results import Lesson, Result

_OLD_VERDICT = header_pattern("X-Bogosity")

Named = tuple[str, bytes]
"""The path that was given for a message, if any, and its bytes."""


class Classifier:
    def __init__(self, call: Call, output: BinaryIO, files: ExitStack) -> None:
        self._call = call
        self._output = output
        self._files = files
        self._filter = cache(lambda: files.enter_context(call.open_filter()))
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
            from spamfilter.cli.bogofilter.learning import learn_verdicts

            learn_verdicts(self._filter(), self._lessons)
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
        complain(error)
        self._has_failed = True

    def _report(self, path: str, raw: bytes, result: Result) -> None:
        call, self._status = self._call, EXIT_CODES[result.verdict]
        if "u" in call and result.verdict != "unsure" and not result.ruling:
            self._lessons.append(Lesson(raw, result.verdict))
        if "p" in call:
            self._output.writelines(
                splice(raw, f"{verdict_header(result)}\n".encode(), _OLD_VERDICT)
            )
        elif line := verdict_line(call, result):
            self._output.write(os.fsencode(f"{path} {line}\n" if path else f"{line}\n"))
