"""The schema of the `loss` settings. conf/train.yaml gives their values and explains each."""

import math
from dataclasses import dataclass, field
from typing import Any

from painting2photo.config.directions import DIRECTIONS
from painting2photo.errors import require

WEIGHT_NAMES = ("alpha_g", "alpha_f", "beta", "gamma", "structure", "colour", "stray", "paper")
ADVERSARIAL_FORMS = ("least_squares", "log", "wasserstein")
CONTENT_FORMS = ("relative", "plain")
MORE_TERM_NAMES = ("content", "structure", "colour", "stray", "paper", "calm")
"""The built-in terms that `loss.more` can weight."""
RESERVED_TERM_NAMES = ("adversarial", "discriminator", "cycle", "identity", *MORE_TERM_NAMES)


@dataclass
class LossConfig:
    """Weights and arguments of the built-in terms, and the descriptions of further ones in `terms`."""

    alpha_g: float
    alpha_f: float
    beta: float
    gamma: float
    structure: float
    colour: float
    adversarial: str
    content_form: str
    content_layer: str
    structure_layer: str
    backdrop: list[int] | None
    stray: float = 0.0
    paper: float = 0.0
    pigments: bool = True
    petals: bool = False
    more: dict[str, float] = field(default_factory=dict)
    loose: float = 0.0
    dapple: float = 0.0
    leeway: float = 0.3
    terms: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in WEIGHT_NAMES:
            _validate_weight(f"loss.{name}", getattr(self, name))
        for name, weight in self.more.items():
            require(
                name in MORE_TERM_NAMES,
                f"loss.more.{name} is not a built-in term: describe your own under loss.terms.{name}",
            )
            _validate_weight(f"loss.more.{name}", weight)
        for name, description in self.terms.items():
            _validate_term(name, description)
        require(
            self.adversarial in ADVERSARIAL_FORMS,
            f"loss.adversarial={self.adversarial} is not one of {', '.join(ADVERSARIAL_FORMS)}",
        )
        require(
            self.content_form in CONTENT_FORMS,
            f"loss.content_form={self.content_form} is not one of {', '.join(CONTENT_FORMS)}",
        )
        for name in "loose", "dapple", "leeway":
            value = getattr(self, name)
            require(0 <= value <= 1, f"loss.{name} must be from 0 to 1, not {value}")
        require(
            self.backdrop or not self.paper, f"loss.paper={self.paper} needs loss.backdrop=[red,green,blue]"
        )
        if self.backdrop is not None:
            require(
                len(self.backdrop) == 3 and all(0 <= value <= 255 for value in self.backdrop),
                f"loss.backdrop must be null or [red,green,blue], each from 0 to 255, not {self.backdrop}",
            )


def _validate_weight(setting: str, weight: object) -> None:
    is_valid = isinstance(weight, int | float) and 0 <= weight < math.inf
    require(is_valid, f"{setting} must be a number from 0 up, not {weight}")


def _validate_term(name: str, description: Any) -> None:
    setting = f"loss.terms.{name}"
    require(name not in RESERVED_TERM_NAMES, f"{setting} has the name of a built-in term: choose another")
    require(
        isinstance(description, dict) and {"_target_", "weight"} <= description.keys(),
        f"{setting} needs the keys _target_ and weight, not {description}",
    )
    _validate_weight(f"{setting}.weight", description["weight"])
    directions = description.get("directions", list(DIRECTIONS))
    require(
        isinstance(directions, list) and directions and all(item in DIRECTIONS for item in directions),
        f"{setting}.directions must be a list of {' and '.join(DIRECTIONS)}, not {directions}",
    )
