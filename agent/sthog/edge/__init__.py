"""The camera side: from frames to packets."""
