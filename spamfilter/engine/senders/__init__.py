"""The lists of allowed and blocked senders, which overrule a score. See docs/senders.md."""
