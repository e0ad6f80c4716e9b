"""The daemon: it orders packets, commits what is decided, publishes events and reports health."""
