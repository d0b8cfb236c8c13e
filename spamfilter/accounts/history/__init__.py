"""What was judged, moved and learned, and how to take it back. docs/history.md describes it."""
