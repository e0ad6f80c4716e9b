"""Training of the two built-in networks. See docs/training.md."""
