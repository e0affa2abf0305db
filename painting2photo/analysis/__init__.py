"""Recognition in scans: genre, flower motifs and birds, with their output files."""
