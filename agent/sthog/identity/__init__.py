"""Sightings in, decisions out. It does no I/O, and knows nothing of the store or of events."""
