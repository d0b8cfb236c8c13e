"""The line above each message in an mbox, which a delivered message may keep."""

import re

# A pattern, for others to build on. `From :` is a header in obsolete syntax.
SEPARATOR_START = rb"From (?![ \t]*+:)"
SEPARATOR = re.compile(SEPARATOR_START + rb"[^\n]*+\n")
