"""Measure the filter on labelled mail, with scratch models that never meet the user's own."""
