"""Reading and writing image and mask files."""
