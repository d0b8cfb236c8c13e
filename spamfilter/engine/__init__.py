"""The model at work: `SpamFilter`, and the stored model that it scores with and trains."""
