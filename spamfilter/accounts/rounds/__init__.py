"""One pass over the accounts: survey, sort and learn. `round` is the way in."""
