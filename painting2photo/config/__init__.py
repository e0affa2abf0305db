"""Typed schemas of the settings. They import no torch."""
