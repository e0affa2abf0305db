"""Assembly of the pretrained model `auto` from a genre probe and the models named after its classes."""

from painting2photo.config.directions import TO_PHOTO
from painting2photo.features.token_probe import TokenProbe
from painting2photo.inference.model_file import TrainedModel, load_model
from painting2photo.networks.generators import build_generator

PROBE_SIZE = 192


def build_genre_model(probe: TokenProbe) -> TrainedModel:
    """Return a model that translates each image with the model that its predicted class names.

    `probe` comes from `fit_probe task=genre`. Each of its classes must be a valid argument of `load_model`.
    """
    experts = [load_model(name) for name in probe.classes]
    architecture = {
        "kind": "mixture",
        "experts": {name: expert.architecture for name, expert in zip(probe.classes, experts, strict=True)},
        "token_layer": probe.layers[-1],
        "token_weights": probe.backbone,
        "probe_size": PROBE_SIZE,
    }
    state_dict = {"probe.weight": probe.weight, "probe.bias": probe.bias}
    for index, expert in enumerate(experts):
        state_dict |= expert.get_generator(TO_PHOTO).state_dict(prefix=f"experts.{index}.")
    generator = build_generator(architecture)
    generator.load_state_dict(state_dict)
    return TrainedModel({TO_PHOTO: generator.requires_grad_(False).eval()}, architecture, experts[0].scale)
