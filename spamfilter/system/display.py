"""Make text from mail safe to show."""


def printable(text: str) -> str:
    """Blank out control characters, direction marks and the bytes of a name that is not UTF-8."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)
