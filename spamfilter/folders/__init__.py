"""Find the user's folders, and keep learning from what is moved between them."""
