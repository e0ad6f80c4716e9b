"""The central side: from packets to events."""
