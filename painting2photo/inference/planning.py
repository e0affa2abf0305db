"""The output plan of the translate command. It does not import torch, so an invalid path fails early."""

from painting2photo.config.translate import TranslateConfig
from painting2photo.inference.catalog import find_model
from painting2photo.io.output_plan import COMPARE_SUFFIX, Job, plan_outputs
from painting2photo.io.rects import validate_rect


def plan_translation(config: TranslateConfig) -> list[Job]:
    """Return one job for each image in `config.input`."""
    if config.rect is not None:
        validate_rect(config.rect)
    stamped_config = {
        "command": "translate",
        "model": find_model(config.model),
        "direction": config.direction,
        "scale": config.scale,
        "strength": config.strength,
        "regions": config.regions,
        "crop": config.crop or None,  # None is omitted, so results from before this setting stay valid.
        "rect": config.rect,
        "region_probe": config.region_probe,
    }
    extras = {COMPARE_SUFFIX: config.compare}
    return plan_outputs(config.input, config.output, config.format, config.overwrite, extras, stamped_config)
