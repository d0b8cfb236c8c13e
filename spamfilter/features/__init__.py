"""Fields of text to tokens, and tokens to sparse vectors, a batch at a time. No I/O."""
