"""What a person says afterwards: the review list, its answers, and undo."""
