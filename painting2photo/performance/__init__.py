"""Speed techniques, each applied to plain modules."""
