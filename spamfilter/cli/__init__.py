"""The `spamfilter` command. Each command imports its machinery only when it runs."""
