"""The daemon. `spamd` and `milter` know the bytes on the wire and do no I/O."""
