"""The built-in weights. Each has a card beside it."""
