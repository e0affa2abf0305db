"""Linear probes on a vision transformer's patch tokens, fitted to weak labels.

Tokens are (images, side, side, channels). A probe is a (channels + 1,) vector whose last element is the
bias. Its score is about 1 for a positive token and -1 for a negative one.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

BIAS_FEATURE = 3
"""The value of the constant feature that multiplies a probe's bias."""
MAX_POSITION_COMPONENTS = 24
CHANNELS_PER_POSITION_COMPONENT = 8

# Weak labels of the paper probe.
BARE_MIN_LIKENESS = 0.85
BARE_MIN_SMOOTHNESS = 0.5
PAINTED_MAX_LIKENESS = 0.6
PAINTED_MAX_SMOOTHNESS = 0.4
PAPER_REGULARIZATION = 3e-3

# Initial labels of the subject probe, by distance from the photo's center in half sides.
SUBJECT_MAX_RADIUS = 0.4
BACKGROUND_MIN_RADIUS = 0.9
INITIAL_REGULARIZATION = 0.1

SELF_TRAINING_ROUNDS = 6
SELF_TRAINING_MARGIN = 0.25
SELF_TRAINING_REGULARIZATION = 0.03

# Transfer of the photos' labels to the paintings, by nearest neighbors.
MAX_REFERENCE_TOKENS = 6000
NEIGHBOR_COUNT = 10
PAPER_PENALTY = 0.08
"""A smooth white petal has a slightly positive paper score, so such a score only lowers the margin."""
CERTAIN_PAPER_SCORE = 0.7
SUBJECT_MIN_MARGIN = 0.1
BACKGROUND_MAX_MARGIN = 0.05
PHOTO_CLASS_WEIGHT = 0.5
PAINTED_SUBJECT_WEIGHT = 0.5
PAINTED_BACKGROUND_WEIGHT = 1
SUBJECT_REGULARIZATION = 0.01


def compute_position_projection(tokens: Tensor) -> Tensor:
    """Return the (channels, channels) projection that removes the principal components of token position.

    Without it, a probe would learn that subjects are centered. `tokens` come from images without content.
    """
    position_means = tokens.mean(0).flatten(0, 1)
    channel_count = position_means.shape[1]
    component_count = min(MAX_POSITION_COMPONENTS, channel_count // CHANNELS_PER_POSITION_COMPONENT)
    centered = position_means - position_means.mean(0)
    components = torch.linalg.svd(centered, full_matrices=False).Vh[:component_count]
    return torch.eye(channel_count, device=tokens.device) - components.T @ components


def apply_probe(tokens: Tensor, probe: Tensor) -> Tensor:
    """Return the score of each token. A (channels + 1, count) `probe` gives `count` scores for each."""
    return tokens @ probe[:-1] + BIAS_FEATURE * probe[-1]


def create_negative_probe(template: Tensor) -> Tensor:
    """Return a probe with the shape and device of `template` that scores every token as negative."""
    return F.pad(torch.zeros_like(template[:-1]), (0, 1), value=-1)


def fit_paper_probe(painting_tokens: Tensor, likeness: Tensor, smoothness: Tensor) -> Tensor:
    """Fit a bare-paper probe to the tokens on which both (images, side, side) pixel cues agree.

    Unlike the cues, it also accepts stains and mounts, and rejects white petals.
    """
    is_bare = (likeness > BARE_MIN_LIKENESS) & (smoothness > BARE_MIN_SMOOTHNESS)
    is_painted = (likeness < PAINTED_MAX_LIKENESS) & (smoothness < PAINTED_MAX_SMOOTHNESS)
    groups: list[tuple[Tensor, float]] = [(painting_tokens[is_bare], 1), (painting_tokens[is_painted], -1)]
    return _fit_ridge_regression(groups, PAPER_REGULARIZATION)


def fit_subject_probe(photo_tokens: Tensor, painting_tokens: Tensor, paper_scores: Tensor) -> Tensor:
    """Fit a subject probe to the photos' tokens, and to the painting tokens that are most similar to them."""
    photo_subject, photo_background = _split_photo_tokens(photo_tokens)
    mean_token = photo_tokens.mean((0, 1, 2))
    subject_similarity = _compute_neighbor_similarity(painting_tokens, photo_subject, mean_token)
    background_similarity = _compute_neighbor_similarity(painting_tokens, photo_background, mean_token)
    margins = subject_similarity - background_similarity - PAPER_PENALTY * (paper_scores > 0)
    margins = margins.masked_fill(paper_scores > CERTAIN_PAPER_SCORE, 0)
    groups = [
        (photo_subject, PHOTO_CLASS_WEIGHT),
        (photo_background, -PHOTO_CLASS_WEIGHT),
        (painting_tokens[margins > SUBJECT_MIN_MARGIN], PAINTED_SUBJECT_WEIGHT),
        (painting_tokens[margins < BACKGROUND_MAX_MARGIN], -PAINTED_BACKGROUND_WEIGHT),
    ]
    return _fit_ridge_regression(groups, SUBJECT_REGULARIZATION)


def _split_photo_tokens(tokens: Tensor) -> tuple[Tensor, Tensor]:
    """Return the subject tokens and the background tokens, by self-training from a center prior."""
    axis = torch.linspace(-1, 1, tokens.shape[1], device=tokens.device)
    radius = torch.hypot(axis, axis[:, None])
    subject = tokens[:, radius < SUBJECT_MAX_RADIUS]
    background = tokens[:, radius > BACKGROUND_MIN_RADIUS]
    regularization = INITIAL_REGULARIZATION
    for _ in range(SELF_TRAINING_ROUNDS):
        probe = _fit_ridge_regression([(subject, 1), (background, -1)], regularization)
        scores = apply_probe(tokens, probe)
        subject = tokens[scores > SELF_TRAINING_MARGIN]
        background = tokens[scores < -SELF_TRAINING_MARGIN]
        regularization = SELF_TRAINING_REGULARIZATION
    return subject, background


def _compute_neighbor_similarity(tokens: Tensor, references: Tensor, mean_token: Tensor) -> Tensor:
    """Return each token's mean cosine similarity to its nearest `references`, as (images, side, side)."""
    stride = len(references) // MAX_REFERENCE_TOKENS + 1
    references = F.normalize(references[::stride] - mean_token, dim=1)
    neighbor_count = min(NEIGHBOR_COUNT, len(references))
    results = []
    for image_tokens in tokens:
        similarities = F.normalize(image_tokens - mean_token, dim=-1) @ references.T
        results.append(similarities.topk(neighbor_count).values.mean(-1))
    return torch.stack(results)


def _fit_ridge_regression(groups: list[tuple[Tensor, float]], regularization: float) -> Tensor:
    """Fit a probe to (tokens, weight) groups. A weight's sign is the label; group size has no effect."""
    total_weight = sum(abs(weight) for _, weight in groups)
    channel_count, device = groups[0][0].shape[-1], groups[0][0].device
    gram = regularization * torch.eye(channel_count + 1, device=device)
    target = torch.zeros(channel_count + 1, device=device)
    for tokens, weight in groups:
        rows = F.pad(tokens.reshape(-1, channel_count), (0, 1), value=BIAS_FEATURE)
        row_weight = weight / total_weight / max(len(rows), 1)
        gram = gram + abs(row_weight) * rows.T @ rows
        target = target + row_weight * rows.sum(0)
    return torch.linalg.solve(gram, target)
