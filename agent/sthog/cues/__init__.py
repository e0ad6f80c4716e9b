"""Describes a track, and compares two descriptions."""
