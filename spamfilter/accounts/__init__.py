"""A person's mail: finding it, sorting it and learning from it."""
