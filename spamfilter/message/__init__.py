"""Bytes of one message: its fields of text, its identity and its stamp. No I/O."""
