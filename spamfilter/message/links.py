"""Where the links of a text lead."""

import re

# A host and the start of a path. The rest is mostly a serial number.
_LINK = re.compile(r"://([^\s\"'<>?#]{1,60})", re.ASCII)


def find_links(text: str, is_html: bool) -> list[str]:
    """Return each link's host and the start of its path, in order, repeats included."""
    return _LINK.findall(text)
