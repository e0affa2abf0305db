"""Run directories, results and survey databases."""
