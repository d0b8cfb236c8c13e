"""The parameters of a Content-Type or Content-Disposition header."""

import re
from urllib.parse import unquote_to_bytes

_PARAMETER = re.compile(
    rb"""[;\s]([\w-]++)(?:\*(\d{1,3}+))?(\*?)\s*+=\s*+(?:"((?:\\"(?![;\n])|[^"])*)|([^;\s]*+))"""
)


def read_parameters(header: bytes) -> dict[bytes, bytes]:
    """Return each value by its name in lower case. Of two with one name, the first counts.

    RFC 2231 lets a value come in numbered sections, and percent-encoded. That form counts before
    the plain one, which senders add for older programs. Its charset is dropped.
    """
    plain = {}
    sections: dict[bytes, dict[int, bytes]] = {}
    for name, number, encoded, quoted, bare in reversed(_PARAMETER.findall(header)):
        value = quoted or bare
        if encoded:
            value = unquote_to_bytes(value if int(number or 0) else value.split(b"'", 2)[-1])
        if number or encoded:
            sections.setdefault(name.lower(), {})[int(number or 0)] = value
        else:
            plain[name.lower()] = value
    for name, values in sections.items():
        plain[name] = b"".join([value for _, value in sorted(values.items())])
    return plain
