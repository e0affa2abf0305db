"""The design of a study: its protocol, its image sources and its trial counts."""

import hashlib
import itertools
import os
from dataclasses import dataclass, replace
from typing import Self

from painting2photo.errors import require

REAL = "real"
"""The source name of the real photos."""
REAL_OR_FAKE = "real_or_fake"
RATING = "rating"
IMAGE_SIZES = {REAL_OR_FAKE: (256, 256), RATING: (740, 500)}
ANSWER_CHOICES = {REAL_OR_FAKE: (0, 1), RATING: (1, 2, 3, 4, 5)}
DEFAULT_TRIAL_COUNTS = {REAL_OR_FAKE: 50, RATING: 10}
DEFAULT_PRACTICE_COUNT = 4
EXPOSURE_MS = 1000
"""How long a `real_or_fake` image is shown."""
METHODS_PER_PARTICIPANT = 2
"""In `real_or_fake`. A rating shows every method."""


@dataclass(frozen=True)
class SurveyDesign:
    """The field names are stored in study.sqlite.

    Attributes:
        protocol: `REAL_OR_FAKE` or `RATING`.
        sources: The directory of each method, and of `REAL`. In a stored study, the hash of its path.
        trials: Scored trials from each source that a participant sees.
        practice: Unscored trials at the start, from all sources together.
    """

    protocol: str
    sources: dict[str, str]
    trials: int
    practice: int

    def __post_init__(self) -> None:
        require(self.protocol in IMAGE_SIZES, f"protocol={self.protocol} is not {REAL_OR_FAKE} or {RATING}")
        require(self.methods, "methods is empty: set +methods.NAME=DIRECTORY")
        require(
            self.protocol == RATING or REAL in self.sources,
            f"protocol={self.protocol} needs real photos: set real=DIRECTORY",
        )
        require(self.trials > 0, f"trials={self.trials} must be positive")
        require(self.practice >= 0, f"practice={self.practice} must not be negative")

    @property
    def methods(self) -> list[str]:
        return sorted(set(self.sources) - {REAL})

    def hash_sources(self, salt: str) -> Self:
        """Return the design as it is stored: a hash identifies each directory without holding its path."""
        hashes = {name: hash_directory(directory, salt) for name, directory in self.sources.items()}
        return replace(self, sources=hashes)

    def list_conditions(self) -> list[tuple[str, ...]]:
        """Return each group of sources that one participant may be assigned."""
        if self.protocol == RATING:
            return [tuple(sorted(self.sources))]
        method_count = min(len(self.methods), METHODS_PER_PARTICIPANT)
        return [(REAL, *methods) for methods in itertools.combinations(self.methods, method_count)]

    def count_required_images(self, condition: tuple[str, ...]) -> dict[str, int]:
        """Return the images that one participant sees from each source of `condition`, with practice."""
        practice_per_source, remainder = divmod(self.practice, len(condition))
        return {
            source: self.trials + practice_per_source + (1 if index < remainder else 0)
            for index, source in enumerate(condition)
        }


def hash_directory(directory: str, salt: str) -> str:
    return hashlib.sha256(salt.encode() + os.fsencode(os.path.abspath(directory))).hexdigest()
