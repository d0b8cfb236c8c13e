"""Mail on its way in: the daemon, its protocols and its client. `spamd` and `milter` do no I/O."""
