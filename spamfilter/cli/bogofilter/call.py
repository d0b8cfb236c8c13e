"""bogofilter's command line."""

import getopt
import os
import sys
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

from spamfilter.errors import ConfigError

if TYPE_CHECKING:
    from spamfilter.engine.spam_filter import SpamFilter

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

    def open_filter(self) -> "SpamFilter":
        from spamfilter.engine.spam_filter import SpamFilter
        from spamfilter.system.parallel import CORES

        return SpamFilter(self.values.get("d"), workers=CORES)


def wants_passthrough(words: list[str]) -> bool:
    """Look for -p in a command line that could not be read."""
    return any(
        word == "--passthrough" or (word[:1] == "-" and word[1:].isalpha() and "p" in word)
        for word in words
    )
