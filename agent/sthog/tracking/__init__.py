"""From frames to tracks: motion, detector, filter and association."""
