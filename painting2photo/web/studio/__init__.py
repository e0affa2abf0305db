"""The studio's server and page."""
