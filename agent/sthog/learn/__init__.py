"""Projection learning, fusion fitting and accuracy measures."""
