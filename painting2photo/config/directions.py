"""The two directions of translation, as configs, logs and model files name them."""

TO_PHOTO = "to_photo"
TO_PAINTING = "to_painting"
DIRECTIONS = (TO_PHOTO, TO_PAINTING)
OPPOSITE_DIRECTION = {TO_PHOTO: TO_PAINTING, TO_PAINTING: TO_PHOTO}
