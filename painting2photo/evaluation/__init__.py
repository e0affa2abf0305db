"""Scoring translations: the evaluators, their metrics, and the linear probes."""
