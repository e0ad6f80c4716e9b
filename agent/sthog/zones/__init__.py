"""Lines and zones against people's paths."""
