kind: xdog
