"""Data set layouts, labels, the decoded cache, sampling and the DataModule."""
