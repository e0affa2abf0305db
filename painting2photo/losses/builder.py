"""The loss terms and the target that a `LossConfig` describes."""

from typing import NamedTuple

from painting2photo.config.directions import DIRECTIONS, TO_PHOTO
from painting2photo.config.loss import LossConfig
from painting2photo.extensions import instantiate
from painting2photo.losses.adversarial import AdversarialLoss
from painting2photo.losses.backdrop import BackdropTarget
from painting2photo.losses.background import BackgroundColorLoss, BackgroundTextureLoss
from painting2photo.losses.base import LossTerm
from painting2photo.losses.color import ColorLoss, StrayColorLoss
from painting2photo.losses.content import ContentLoss
from painting2photo.losses.cycle import CycleLoss
from painting2photo.losses.identity import IdentityLoss
from painting2photo.losses.structure import StructureLoss
from painting2photo.losses.target import TargetBuilder


class WeightedTerm(NamedTuple):
    weight: float
    term: LossTerm


def build_terms(config: LossConfig, direction: str) -> dict[str, WeightedTerm]:
    """Return the terms of `direction` that have a positive weight, by the name that logs show."""
    terms = {
        "adversarial": WeightedTerm(1, AdversarialLoss()),
        "cycle": WeightedTerm(config.alpha_g if direction == TO_PHOTO else config.alpha_f, CycleLoss()),
        "identity": WeightedTerm(config.beta, IdentityLoss()),
        "content": WeightedTerm(
            config.gamma, ContentLoss(config.content_layer, config.content_form == "relative")
        ),
        "structure": WeightedTerm(config.structure, StructureLoss(config.structure_layer)),
        "colour": WeightedTerm(config.colour, ColorLoss()),
        "stray": WeightedTerm(config.stray, StrayColorLoss()),
        "paper": WeightedTerm(config.paper, BackgroundColorLoss(config.leeway)),
        "calm": WeightedTerm(0, BackgroundTextureLoss()),
    }
    for name, weight in config.more.items():
        terms[name] = WeightedTerm(weight, terms[name].term)
    for name, description in config.terms.items():
        arguments = dict(description)
        weight = arguments.pop("weight")
        if weight and direction in arguments.pop("directions", DIRECTIONS):
            terms[name] = WeightedTerm(weight, instantiate(arguments, LossTerm, f"loss.terms.{name}"))
    return {name: weighted_term for name, weighted_term in terms.items() if weighted_term.weight}


def build_target_builder(config: LossConfig, direction: str) -> TargetBuilder:
    """Return the builder of the `LossTarget` for `direction`. A backdrop applies to paintings only."""
    if config.backdrop and direction == TO_PHOTO:
        return BackdropTarget(config.backdrop, config.pigments, config.petals, config.dapple, config.loose)
    return TargetBuilder()
