"""The regions of a museum scan: painting area, mount, inscriptions and seals."""
