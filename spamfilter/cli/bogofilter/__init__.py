"""`spamfilter-bogofilter`: answer the calls that mail programs and scripts make to bogofilter."""

import os
import sys
from contextlib import ExitStack

from spamfilter.cli.bogofilter.call import USAGE, Call, wants_passthrough
from spamfilter.cli.bogofilter.classifying import Classifier
from spamfilter.cli.bogofilter.output import FAULT, complain, version
from spamfilter.cli.main import prepare_process
from spamfilter.errors import ConfigError


def main() -> None:
    prepare_process()
    try:
        status = _answer(sys.argv[1:])
    except (Exception, KeyboardInterrupt) as error:
        # A traceback's exit code would read as ham.
        complain(error)
        status = FAULT
    sys.exit(status)


def _answer(words: list[str]) -> int:
    with ExitStack() as files:
        output = files.enter_context(open(1, "wb", closefd=False))
        try:
            call = Call(words)
        except ConfigError:
            # Some recipes take whatever comes out for the message, even after a fault.
            if wants_passthrough(words) and not sys.stdin.isatty():
                output.write(sys.stdin.buffer.read())
            raise
        if "h" in call or "V" in call:
            text = USAGE if "h" in call else f"spamfilter-bogofilter version {version()}"
            output.write(f"{text}\n".encode())
            return 0
        if any(letter in call for letter in "snSN"):
            from spamfilter.cli.bogofilter.learning import register

            register(call)
            return 0
        if "O" in call:
            target, inputs = call.values["O"], [call.values.get("I", "/dev/stdin"), *call.paths]
            if os.path.isfile(target) and any(os.path.samefile(target, each) for each in inputs):
                raise ConfigError(f"-O would overwrite the input, {target}.")
            output = files.enter_context(open(target, "wb"))
        return Classifier(call, output, files).run()
