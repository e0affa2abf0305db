"""ICC profiles for the color metadata of each format. A profile of None means sRGB."""

import struct
from collections.abc import Sequence
from typing import Any, BinaryIO

import numpy as np
from PIL import ExifTags, Image

from painting2photo.io.decoder_context import UnsupportedImageError

DAMAGED_PROFILE = "its ICC profile is damaged: remove or replace the profile"
# Chromaticities are CIE x and y of the white point, red, green and blue.
D65 = (0.3127, 0.3290)
SRGB_CHROMATICITIES = (*D65, 0.64, 0.33, 0.30, 0.60, 0.15, 0.06)
ADOBE_RGB_CHROMATICITIES = (*D65, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06)
ROMM_CHROMATICITIES = (0.3457, 0.3585, 0.7347, 0.2653, 0.1596, 0.8404, 0.0366, 0.0001)
CICP_CHROMATICITIES = {
    **dict.fromkeys([0, 1, 2], SRGB_CHROMATICITIES),
    4: (0.310, 0.316, 0.67, 0.33, 0.21, 0.71, 0.14, 0.08),
    5: (*D65, 0.64, 0.33, 0.29, 0.60, 0.15, 0.06),
    **dict.fromkeys([6, 7], (*D65, 0.630, 0.340, 0.310, 0.595, 0.155, 0.070)),
    8: (0.310, 0.316, 0.681, 0.319, 0.243, 0.692, 0.145, 0.049),
    9: (*D65, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046),
    11: (0.314, 0.351, 0.680, 0.320, 0.265, 0.690, 0.150, 0.060),
    12: (*D65, 0.680, 0.320, 0.265, 0.690, 0.150, 0.060),
    22: (*D65, 0.630, 0.340, 0.295, 0.605, 0.155, 0.077),
}
"""By the color primaries code of ITU-T H.273."""
CICP_GAMMAS = {**dict.fromkeys([0, 1, 2, 6, 7, 11, 12, 13, 14, 15]), 4: 2.2, 5: 2.8, 8: 1.0}
"""By the transfer code of ITU-T H.273. None is the sRGB curve, which also displays the video curves."""
CICP_HDR_TRANSFERS = {16: "PQ", 18: "HLG"}


def build_profile(
    chromaticities: Sequence[float], gamma: float | None = None, curves: np.ndarray | None = None
) -> bytes | None:
    """Build an RGB profile with a decoding `gamma`, tabulated `curves`, or else the sRGB curve."""
    has_srgb_primaries = np.allclose(chromaticities, SRGB_CHROMATICITIES, atol=0.002)
    # Encoders write gamma 2.2 as their approximation of sRGB.
    if has_srgb_primaries and curves is None and (gamma is None or abs(gamma - 2.2) < 0.03):
        return None
    import imagecodecs

    transfer: dict[str, Any] = {"transferfunction": "srgb" if curves is None else curves}
    return imagecodecs.cms_profile(
        "rgb",
        whitepoint=chromaticities[:2],
        primaries=chromaticities[2:],
        **({"gamma": gamma} if gamma else transfer),
    )


def build_cicp_profile(primaries: int, transfer: int) -> bytes | None:
    """Build the profile for the H.273 codes of an `nclx` box or a `cICP` chunk."""
    if transfer in CICP_HDR_TRANSFERS:
        raise UnsupportedImageError(f"HDR ({CICP_HDR_TRANSFERS[transfer]}) is not supported: export as sRGB")
    if primaries not in CICP_CHROMATICITIES or transfer not in CICP_GAMMAS:
        raise UnsupportedImageError(
            f"color primaries {primaries} with transfer function {transfer} are not supported"
        )
    return build_profile(CICP_CHROMATICITIES[primaries], CICP_GAMMAS[transfer])


def find_profile(image: Image.Image, file: BinaryIO | None = None) -> bytes | None:
    """Return the profile of `image`. `file` supplies the metadata that Pillow does not parse."""
    info = image.info
    if file and image.format == "PNG" and (cicp := _read_png_cicp(file)):
        return build_cicp_profile(cicp[0], cicp[1])
    if info.get("icc_profile"):
        return info["icc_profile"]
    if file and image.format in ("PNG", "JPEG", "MPO") and info.get("icc_profile", b"") is None:
        raise UnsupportedImageError(DAMAGED_PROFILE)
    if nclx := info.get("nclx_profile"):
        return build_cicp_profile(nclx["color_primaries"], nclx["transfer_characteristics"])
    if "srgb" not in info and (info.get("gamma") or info.get("chromaticity")):
        gamma = 1 / info["gamma"] if info.get("gamma") else None
        chromaticities = info.get("chromaticity", ())
        return build_profile(chromaticities if any(chromaticities) else SRGB_CHROMATICITIES, gamma)
    if file and image.format == "BMP":
        return _read_bmp_profile(file)
    if _has_adobe_rgb_exif(image):
        return build_profile(ADOBE_RGB_CHROMATICITIES, 563 / 256)
    return None


def _read_png_cicp(file: BinaryIO) -> bytes | None:
    file.seek(8)
    while True:
        length, chunk_type = struct.unpack(">I4s", file.read(8))
        if chunk_type == b"cICP":
            return file.read(length)
        if chunk_type in (b"IDAT", b"IEND"):
            return None
        file.seek(length + 4, 1)


def _read_bmp_profile(file: BinaryIO) -> bytes | None:
    file.seek(14)
    header = file.read(124)
    if int.from_bytes(header[:4], "little") != 124 or header[56:60] != b"DEBM":  # PROFILE_EMBEDDED
        return None
    offset, length = struct.unpack_from("<2I", header, 112)
    file.seek(14 + offset)
    return file.read(length)


def _has_adobe_rgb_exif(image: Image.Image) -> bool:
    """Cameras embed no profile for Adobe RGB: they set the EXIF interoperability index to R03."""
    if b"R03\0" not in (image.info.get("exif") or b""):
        return False
    exif = image.getexif()
    tags = exif.get_ifd(ExifTags.IFD.Exif)
    if tags.get(ExifTags.Base.ColorSpace) == 1 or ExifTags.IFD.Interop not in tags:
        return False
    return exif.get_ifd(ExifTags.IFD.Interop).get(ExifTags.Interop.InteropIndex) == "R03"
