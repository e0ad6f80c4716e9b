"""A case: finding one person in the results of recordings, showing them, and handing them over."""
