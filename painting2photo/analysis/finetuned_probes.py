"""Linear probes from the finetune command, as `classifier=` and `detector=`."""

from pathlib import Path

import torch

from painting2photo.errors import require
from painting2photo.evaluation.linear_probe import LinearProbe, load_probe
from painting2photo.features.extractor import FeatureExtractor


def load_finetuned_probe(
    path: Path, task: str, setting: str, device: torch.device
) -> tuple[LinearProbe, FeatureExtractor]:
    """Return the probe for `task` in `path`, and its backbone. `setting` is the config key of `path`."""
    probe = load_probe(path)
    require(probe.task == task, f"{setting}={path} is a probe for {probe.task}, not for {task}")
    extractor = FeatureExtractor(
        probe.backbone, probe.network, device, legacy_normalization=probe.legacy_normalization
    )
    return probe, extractor
