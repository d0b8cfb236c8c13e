"""Take a block out of the manual, so that tests run what readers will paste."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = ("README.md", "docs/recipes.md", "docs/mbsync.md", "docs/server-recipes.md")


def snippet(title, places=None):
    """Return the one fenced block with the comment `# TITLE`, with the keys of `places` swapped."""
    text = "".join((ROOT / page).read_text() for page in PAGES)
    blocks = re.findall(r"^```\w*\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)
    (block,) = (block for block in blocks if f"# {title}" in block.splitlines())
    if not places:
        return block
    return re.sub("|".join(map(re.escape, places)), lambda old: str(places[old[0]]), block)
