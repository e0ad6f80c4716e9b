"""What `import sthog` offers: plain arguments in front of the code that the commands run."""
