"""Mail on IMAP servers. Nothing is imported here, because imapclient is slow to load."""
