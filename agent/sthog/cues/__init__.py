"""Pure maths: describe a track, compare two descriptions."""
