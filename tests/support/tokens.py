"""A message's tokens as readable text, by way of the whole pipeline."""

from spamfilter.features.fields import FIELD_NAMES
from spamfilter.features.spelling import spell_tokens
from spamfilter.features.tokens import field_of
from spamfilter.features.vectors import vectorize
from spamfilter.message.fields import read_many


def words(raw, field="body", stemming=None):
    """Return the text of each token in one field."""
    fields = read_fields(raw)
    tokens, spellings = vectorize([fields], stemming).tokens, spell_tokens(fields, stemming)
    return {
        spellings[token] for token in tokens[field_of(tokens) == FIELD_NAMES.index(field)].tolist()
    }


def plain(text):
    """Return the clean form of a message with this text."""
    return f"Content-Type: text/plain; charset=utf-8\n\n{text}\n".encode()


def read_fields(raw):
    return read_many([raw])[0]
