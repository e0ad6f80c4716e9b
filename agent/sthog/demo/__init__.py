"""A rendered site whose truth is known."""
