kind: sobel
