kind: canny
