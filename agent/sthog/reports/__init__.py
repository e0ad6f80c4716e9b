"""Answers to a site's own questions: visitors, crossings, occupancy, stays and routes."""
