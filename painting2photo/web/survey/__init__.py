"""The survey's server and page."""
