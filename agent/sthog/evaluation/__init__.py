"""Ranking, measuring and calibrating on labelled sightings."""
