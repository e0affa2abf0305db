"""Generators. Subclass `Generator`, and give the class a kind with `register_generator`."""

from painting2photo.networks.generators import cut, dualgan, mixture, resnet, semantic, unet
from painting2photo.networks.generators.base import Generator, TileFunction
from painting2photo.networks.generators.registry import build_generator, register_generator

__all__ = [
    "Generator",
    "TileFunction",
    "build_generator",
    "cut",
    "dualgan",
    "mixture",
    "register_generator",
    "resnet",
    "semantic",
    "unet",
]
