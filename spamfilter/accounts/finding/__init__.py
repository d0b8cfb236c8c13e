"""Find a person's folders and servers, and group them into accounts."""
