"""Change a stored model: each change is worked out in memory, then stored in one commit."""
