"""Training, benchmarks and checks. Nothing here is installed."""
