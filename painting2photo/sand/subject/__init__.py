"""The subject mask: a probe on DINOv2 tokens, or color contrast, refined by GrabCut."""
