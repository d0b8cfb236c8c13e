"""The screen's colours. Ham and spam differ in more than red and green, which some cannot tell."""

from textual.theme import Theme

INK, FAINT, RULE = "#d8dee9", "#8a93a3", "#3b4252"
HAM, SPAM, UNSURE, DOUBTED = "#7fd6b4", "#ff8f70", "#ebcb8b", "#c3a6e8"
CURSOR = "#34405a"
OF = {
    "ham": HAM,
    "possibly good": HAM,
    "spam": SPAM,
    "unsure": UNSURE,
    "doubted": DOUBTED,
}
# Without colour, the one is still underlined and the other reversed.
MARKS = {"ham": f"bold underline {HAM}", "spam": f"bold reverse {SPAM}"}

THEME = Theme(
    "spamfilter",
    primary="#88b4e7",
    foreground=INK,
    background="#1b1e25",
    surface="#1b1e25",
    panel="#272c36",
    accent="#88b4e7",
    error=SPAM,
    variables={"faint": FAINT, "rule": RULE},
)
