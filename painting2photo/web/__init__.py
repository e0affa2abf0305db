"""The studio's and the survey's servers."""
