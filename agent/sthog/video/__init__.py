"""From sources to upright, masked frames with true times."""
