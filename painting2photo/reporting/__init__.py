"""Tables, image grids and charts from runs and studies, as one page and as files."""
