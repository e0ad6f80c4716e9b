"""Packets, topics, events and the MQTT link: the only contract between agent and matcher."""
