"""Benchmarks and accuracy figures. See docs/accuracy.md and docs/speed.md."""
