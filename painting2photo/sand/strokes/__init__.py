"""`method=strokes`: plan the strokes that pour and carve a layer of sand."""
