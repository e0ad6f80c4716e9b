"""Follow pedestrians across cameras without moving pictures."""
