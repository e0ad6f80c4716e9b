"""The agent's loop, outbox and health."""
