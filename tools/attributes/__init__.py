"""The material and the training of the built-in activity and posture models."""
