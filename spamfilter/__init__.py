"""A naive Bayes spam filter."""
