"""The words of an HTML part as a reader sees them.

Tags are cut out in one pass and no tree is built: an HTML5 tree builder takes quadratic time and
memory on deep nesting, and the filter has no use for the tree.
"""

import html
import re
from functools import lru_cache

# Each branch matches whatever follows its opening, so nothing is ever tried twice. The groups are
# not possessive because Python before 3.11.5 mismatches such groups.
_TAG = re.compile(
    r"""<(?:
        (?i:style|script)(?=[\s/>])[^<]*+(?:<(?!/(?i:style|script))[^<]*+)*[^>]*+>?
      | /?([a-zA-Z][^\s/>]*+)                                   # a tag's name
        (?:>|(?:[^>=]*+=\s*+(?:"[^"]*+"|'[^']*+'|))*[^>]*+>?)   # a quoted value may hold ">"
      | !--(?:-?>|[^-]*+(?:-(?!-!?>)[^-]*+)*(?:--!?>)?)         # a comment
      | [!?/][^>]*+>?                                           # a declaration
    )""",
    re.VERBOSE | re.ASCII,
)
# Browsers show any other tag inline, even an invented one, so it does not end a word.
_BLOCK_NAMES = """
    address article aside blockquote body br button caption center dd details div dl dt fieldset
    figcaption figure footer form h1 h2 h3 h4 h5 h6 head header hr html iframe img input legend li
    main menu nav ol option p pre section select summary table tbody td textarea tfoot th thead
    title tr ul
"""
_BLOCK_TAGS = frozenset(_BLOCK_NAMES.split())
_ENTITY = re.compile(r"(&#?\w{1,32};?)")
_unescape = lru_cache(maxsize=4096)(html.unescape)


def read_html(markup: str) -> tuple[str, list[str]]:
    """Return the visible text, and the names of the tags in order of first use."""
    pieces = _TAG.split(markup)
    names = pieces[1::2]
    gaps = {
        name: " " if name and name.lower() in _BLOCK_TAGS else "" for name in dict.fromkeys(names)
    }
    pieces[1::2] = map(gaps.__getitem__, names)
    pieces = _ENTITY.split("".join(pieces))
    pieces[1::2] = map(_unescape, pieces[1::2])
    return "".join(pieces), [name for name in gaps if name]
