"""The directions in which strokes run."""

from dataclasses import dataclass

import cv2
import numpy as np

from painting2photo.sand.image_ops import FloatMap, blur_image, generate_value_noise

SWIRL_WEIGHT = 1e-4
"""The squared gradient below which the swirl outweighs the photo's own direction."""
WAVE_AMPLITUDE = 45
SUBJECT_DEFLECTION = 900
MIN_COARSE_RADIUS = 10
MIN_MEDIUM_RADIUS = 3


@dataclass(frozen=True)
class OrientationFields:
    """Arrays of shape (height, width, 2): the cosine and sine of twice the angle, times a strength.

    Doubling makes opposite directions equal, so the fields can be blurred and added.
    """

    fine: np.ndarray
    medium: np.ndarray
    coarse: np.ndarray

    def get_field(self, radius: float) -> np.ndarray:
        """Return the field for strokes of `radius`, in pixels at `REFERENCE_SIDE`."""
        if radius > MIN_COARSE_RADIUS:
            return self.coarse
        return self.medium if radius > MIN_MEDIUM_RADIUS else self.fine


def compute_orientation_fields(
    lightness: FloatMap, subject: FloatMap, scale: float, rng: np.random.Generator
) -> OrientationFields:
    """Follow the level lines of `lightness`. Where it is flat, each field defers to the next coarser one."""
    tensor = _compute_structure_tensor(blur_image(lightness, 0.8 * scale))
    coarse = blur_image(tensor, 16 * scale) + SWIRL_WEIGHT / scale**2 * _generate_swirl(subject, scale, rng)
    medium = blur_image(tensor, 4.5 * scale) + 0.05 * coarse
    fine = blur_image(tensor, 1.8 * scale) + 0.15 * medium
    return OrientationFields(fine, medium, coarse)


def _compute_structure_tensor(values: FloatMap) -> np.ndarray:
    gradient_x = cv2.Scharr(values, cv2.CV_32F, 1, 0, scale=1 / 32)
    gradient_y = cv2.Scharr(values, cv2.CV_32F, 0, 1, scale=1 / 32)
    return cv2.merge([gradient_y * gradient_y - gradient_x * gradient_x, -2 * gradient_x * gradient_y])


def _generate_swirl(subject: FloatMap, scale: float, rng: np.random.Generator) -> np.ndarray:
    """Return a unit field of horizontal waves that flow around the subject."""
    height = np.arange(subject.shape[0], dtype=np.float32)[:, None] / scale
    stream_function = height + WAVE_AMPLITUDE * generate_value_noise(rng, subject.shape, 1, 3)
    stream_function += SUBJECT_DEFLECTION * blur_image(subject, 70 * scale)
    field = blur_image(_compute_structure_tensor(stream_function), 12 * scale)
    return field / (np.sqrt(field[..., :1] ** 2 + field[..., 1:] ** 2) + 1e-12)
