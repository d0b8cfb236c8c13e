"""What bogofilter would say: its exit codes, verdict lines and complaints."""

import os
from contextlib import suppress
from functools import cache

from spamfilter.cli.bogofilter.call import Call
from spamfilter.delivery.reasons import describe_fault
from spamfilter.results import Result
from spamfilter.system.display import printable

EXIT_CODES = {"spam": 0, "ham": 1, "unsure": 2}
FAULT = 3


def verdict_line(call: Call, result: Result) -> str | None:
    letter = result.verdict[0].upper()
    if call.counts["T"] > 1:
        return f"{result.probability:.16f}"
    if "T" in call:
        return f"{letter} {result.probability:g}"
    if "t" in call:
        return f"{letter} {result.probability:.6f}"
    return verdict_header(result) if "v" in call else None


def verdict_header(result: Result) -> str:
    # Recipes match these very words, "tests=bogofilter" included.
    return (
        f"X-Bogosity: {result.verdict.title()}, tests=bogofilter, "
        f"spamicity={result.probability:.6f}, version={version()}"
    )


@cache
def version() -> str:
    from importlib import metadata

    return metadata.version("spamfilter")


def complain(error: BaseException) -> None:
    if isinstance(error, OSError) and error.filename:
        say(f"Cannot open {error.filename}: {error.strerror}.")
    else:
        say(describe_fault(error))


def say(text: str) -> None:
    with suppress(OSError):
        os.write(2, os.fsencode(f"spamfilter-bogofilter: {printable(text)}\n"))
