"""Files, locks, processes and arrays: what knows nothing of mail."""
