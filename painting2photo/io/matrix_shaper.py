"""Fast conversion of 16-bit RGB to sRGB, for ICC profiles that consist of three tone curves and a matrix.

Little CMS optimizes such profiles for 8-bit input only. For 16-bit input, its lookup table is inaccurate in
shadows and its exact pipeline is slow. The curves and the matrix are sampled from that exact pipeline.
"""

from dataclasses import dataclass
from functools import lru_cache

import imagecodecs
import numpy as np

MAX_LEVEL = 2**16 - 1
CHUNK_PIXELS = 2**14
"""Small enough for the temporary arrays to stay in the CPU cache."""
VERIFICATION_PIXELS = 2**15
MAX_ERROR_LEVELS = 1


@dataclass(frozen=True)
class MatrixShaper:
    """A color transform: per-channel curves, a matrix to linear sRGB, and the sRGB encoding.

    Attributes:
        curves: The linear value of each input level, as (3, 65536).
        matrix: Maps a column of linear values to indices of `encoding`.
        encoding: The 8-bit sRGB value of each of 65536 linear levels.
    """

    curves: np.ndarray
    matrix: np.ndarray
    encoding: np.ndarray

    def convert_samples(self, samples: np.ndarray) -> np.ndarray:
        """Convert (height, width, 3) uint16 `samples` to uint8 sRGB."""
        pixels = samples.reshape(-1, 3)
        result = np.empty(pixels.shape, np.uint8)
        for start in range(0, len(pixels), CHUNK_PIXELS):
            chunk = pixels[start : start + CHUNK_PIXELS]
            linear = np.stack([self.curves[channel].take(chunk[:, channel]) for channel in range(3)])
            indices = (linear.T @ self.matrix.T).astype(np.intp)
            self.encoding.take(indices, mode="clip", out=result[start : start + CHUNK_PIXELS])
        return result.reshape(samples.shape)


@lru_cache(4)
def fit_matrix_shaper(profile: bytes) -> MatrixShaper | None:
    """Return the transform of an RGB `profile`, or None if it does not reproduce Little CMS's result."""
    linear_profile, srgb_profile = imagecodecs.cms_profile("linearrgb"), imagecodecs.cms_profile("srgb")
    levels = np.linspace(0, 1, MAX_LEVEL + 1, dtype=np.float32)
    # The axes are the input channel, the input level and the output channel.
    primary_ramps = levels[:, None] * np.eye(3, dtype=np.float32)[:, None]
    responses = _apply_exact_transform(primary_ramps, profile, linear_profile, np.float32)
    primaries = responses[:, -1]
    squared_norms = np.square(primaries).sum(1, keepdims=True)
    if not (squared_norms > 0).all():
        return None
    curves = np.einsum("cld,cd->cl", responses, primaries) / squared_norms
    gray_ramp = levels[None, :, None].repeat(3, axis=2)
    encoding = _apply_exact_transform(gray_ramp, linear_profile, srgb_profile, np.uint8)[0, :, 1].copy()
    shaper = MatrixShaper(curves, MAX_LEVEL * primaries.T, encoding)

    # Squaring concentrates the samples in the shadows, where errors are largest.
    uniform = np.random.default_rng(0).random((1, VERIFICATION_PIXELS, 3))
    samples = (MAX_LEVEL * uniform**2).astype(np.uint16)
    expected = _apply_exact_transform(samples, profile, srgb_profile, np.uint8)
    max_error = np.abs(shaper.convert_samples(samples).astype(int) - expected).max()
    return shaper if max_error <= MAX_ERROR_LEVELS else None


def _apply_exact_transform(samples: np.ndarray, source: bytes, target: bytes, dtype: type) -> np.ndarray:
    return imagecodecs.cms_transform(
        samples,
        source,
        target,
        colorspace="rgb",
        outcolorspace="rgb",
        outdtype=dtype,
        flags=imagecodecs.CMS.FLAGS.NOOPTIMIZE,
    )
