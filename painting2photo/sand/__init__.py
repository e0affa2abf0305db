"""Photos to sand paintings."""
