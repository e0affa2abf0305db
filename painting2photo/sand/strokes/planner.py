"""Plan a painting in an artist's order: scatter, sweep, shape, outline, and detail."""

import cv2
import numpy as np

from painting2photo.config.sand import ProgressCallback, ignore_progress
from painting2photo.sand.image_ops import FloatMap, blend_values, blur_image, normalize_range, resize_array
from painting2photo.sand.strokes import passes
from painting2photo.sand.strokes.brushes import Tool
from painting2photo.sand.strokes.canvas import Canvas
from painting2photo.sand.strokes.contours import find_edge_arcs, find_silhouette_arcs, measure_steps
from painting2photo.sand.strokes.guide import LIGHTNESS_RANGE, Guide
from painting2photo.sand.strokes.passes import FittedPass, FreePass
from painting2photo.sand.strokes.paths import fit_strokes, sample_map, select_seeds, trace_paths
from painting2photo.sand.strokes.stroke import Stroke, StrokePlan

BASE_LIGHTNESS_RANGE = (0.03, 0.88)
"""The base layer stretches this range, so that highlights stay bare."""
ENVELOPE_STRIDE = 6
MAX_EDGE_ARC_COUNT = 220
ARC_EXTENSION = 1.3
"""Strokes along arcs are this much longer than the arcs, so that their tapered ends overlap."""


class StrokePlanner:
    """Chooses strokes for a `Guide`, and draws them on its canvas."""

    def __init__(self, guide: Guide, rng: np.random.Generator) -> None:
        self.guide, self.rng = guide, rng
        self.canvas = Canvas(guide.lightness.shape)
        self.target = guide.lightness
        arcs = find_silhouette_arcs(guide.subject, guide.scale)
        self.silhouette_arcs = arcs[sample_map(guide.outline, arcs).mean(1) > 0.5]
        self.edge_arcs = self._select_edge_arcs()

    def scatter_base(self) -> None:
        """Cover the glass with broad bands, and leave the lightest areas bare."""
        scale, shape = self.guide.scale, self.target.shape
        coarse_shape = tuple(max(round(side / scale / ENVELOPE_STRIDE), 1) for side in shape)
        coarse = resize_array(blur_image(self.target, 5 * scale), coarse_shape)
        coarse = normalize_range(coarse, *BASE_LIGHTNESS_RANGE).clip(*LIGHTNESS_RANGE)
        for stroke_pass in passes.BASE_PASSES:
            # Sand that spills into a light area would have to be carved away, so fit the upper envelope.
            side = 2 * round((stroke_pass.radius - passes.BASE_PASSES[-1].radius) / ENVELOPE_STRIDE) + 1
            envelope = resize_array(cv2.dilate(coarse, np.ones((side, side), np.uint8)), shape)
            self._add_fitted_strokes(stroke_pass, envelope, np.ones_like(envelope))

    def sweep_background(self) -> None:
        """Sweep through the areas without detail. The sweeps become part of the target, and so remain."""
        guide = self.guide
        if guide.is_uniform:
            return
        is_bare = normalize_range(self.canvas.lightness, 0.5, 0.9)
        self._add_free_strokes(passes.THIN_LAYER_PASS, (1 - guide.detail) * is_bare, guide.orientation.coarse)
        for stroke_pass in passes.SWEEP_PASSES:
            density = (1 - guide.detail) * normalize_range(self.canvas.thickness, -0.2, 0.5)
            self._add_free_strokes(stroke_pass, density, guide.orientation.coarse)
        self.target = blend_values(self.canvas.lightness, self.target, guide.detail).clip(0.01)

    def shape_masses(self) -> None:
        """Build up the large shapes, then cut their borders with the side of the thumb."""
        guide = self.guide
        importance = guide.detail * (1 + 0.5 * guide.focus)
        for stroke_pass in passes.MASS_PASSES:
            self._add_fitted_strokes(stroke_pass, self.target, importance)
        arcs = np.concatenate([self.silhouette_arcs, self.edge_arcs])
        steps = measure_steps(arcs, self.target, 4 * guide.scale)
        arcs = np.where(steps[:, None, None] < 0, arcs[:, ::-1], arcs)[np.abs(steps) > 0.08]
        lengths = np.linalg.norm(arcs[:, -1] - arcs[:, 0], axis=1) / guide.scale
        blades = self._create_strokes(arcs, Tool.BLADE, (lengths / 3).clip(4, 14), ARC_EXTENSION)
        self.canvas.draw_fitted_strokes(blades, self.target, importance, 0.2)
        for stroke_pass in passes.SHAPE_PASSES:
            self._add_fitted_strokes(stroke_pass, self.target, importance)
        blades = self._create_strokes(arcs, Tool.BLADE, 3.0, ARC_EXTENSION)
        self.canvas.draw_fitted_strokes(blades, self.target, importance, 0.3)

    def draw_lines(self) -> None:
        """Add lines that the photo only suggests. They become part of the target, and so remain."""
        initial_lightness = self.canvas.lightness.clip(1e-6)
        self._carve_folds()
        outline = self._create_strokes(self.silhouette_arcs, Tool.POUR, 1.3, 1.2)
        self._draw_strokes(outline, (0.6, 1.2))
        self._draw_edge_lines()
        self._comb_hair()
        self.target = (self.target * self.canvas.lightness / initial_lightness).clip(0.01, 0.99)

    def refine_details(self) -> None:
        """Correct the remaining error with the finest strokes, above all on the face."""
        guide = self.guide
        importance = guide.detail * (0.7 + 1.8 * guide.priority)
        extra_passes = passes.EXTRA_FINE_PASSES if guide.scale >= passes.MIN_EXTRA_FINE_SCALE else ()
        for stroke_pass in *passes.DETAIL_PASSES, *extra_passes:
            self._add_fitted_strokes(stroke_pass, self.target, importance)
        if guide.eyes.any():
            for stroke_pass in passes.EYE_PASSES:
                self._add_fitted_strokes(stroke_pass, self.target, 2 * guide.eyes)

    def _carve_folds(self) -> None:
        """Break up large dark areas inside the subject, such as black clothing."""
        guide = self.guide
        is_dark = normalize_range(blur_image(self.canvas.thickness, 8 * guide.scale), 1.5, 2.1)
        is_interior = normalize_range(blur_image(guide.subject, 12 * guide.scale), 0.8, 0.97)
        density = is_dark * is_interior * (1 - guide.texture) * (1 - guide.focus)
        self._add_free_strokes(passes.FOLD_PASS, density, guide.orientation.coarse)

    def _draw_edge_lines(self) -> None:
        """Scratch the faint edges within dark sand, and pour those within light sand, outside the face."""
        guide = self.guide
        arcs = self.edge_arcs[sample_map(guide.focus + guide.outline, self.edge_arcs).mean(1) < 0.4]
        lightness = sample_map(blur_image(self.target, 3 * guide.scale), arcs).mean(1)
        is_faint = np.abs(measure_steps(arcs, self.target, 3 * guide.scale)) < 0.25
        scratches = self._create_strokes(arcs[is_faint & (lightness < 0.3)], Tool.NAIL, 1.4)
        self._draw_strokes(scratches, (0.6, 0.9))
        self._draw_strokes(self._create_strokes(arcs[lightness > 0.45], Tool.POUR, 1.0), (0.3, 0.7))

    def _comb_hair(self) -> None:
        is_dark = normalize_range(blur_image(self.canvas.thickness, 2 * self.guide.scale), 0.45, 1.0)
        self._add_free_strokes(passes.HAIR_PASS, self.guide.texture * is_dark, self.guide.orientation.medium)

    def _draw_strokes(self, strokes: list[Stroke], amount_range: tuple[float, float]) -> None:
        self.canvas.draw_strokes(strokes, self.rng.uniform(*amount_range, len(strokes)))

    def _select_edge_arcs(self) -> np.ndarray:
        """Rank the arcs by length, by their support in the blended edge maps, and by the subject mask."""
        guide = self.guide
        arcs = find_edge_arcs(guide.gray, guide.scale)
        weights = np.quantile(sample_map(guide.line_weight, arcs), 0.2, axis=1)
        support = weights * (0.25 + sample_map(guide.edges, arcs).mean(1))
        scores = support * np.linalg.norm(arcs[:, -1] - arcs[:, 0], axis=1) / guide.scale
        order = np.argsort(-scores, kind="stable")[:MAX_EDGE_ARC_COUNT]
        return arcs[order[scores[order] > 4]]

    def _add_fitted_strokes(self, stroke_pass: FittedPass, target: FloatMap, importance: FloatMap) -> None:
        guide, radius = self.guide, stroke_pass.radius
        excess_light = (self.canvas.lightness - target) * importance
        score = blur_image(
            excess_light if stroke_pass.tool.adds_sand else -excess_light, 0.45 * radius * guide.scale
        )
        spacing = max(round((1.6 * radius + 2) * guide.scale), 2)
        seeds = select_seeds(score, spacing, stroke_pass.min_error, stroke_pass.max_count)
        half_lengths = stroke_pass.max_half_length * guide.scale * self.rng.uniform(0.6, 1, len(seeds))
        # Fine strokes outside the face keep a minimum length, or they would look like specks.
        min_step_counts = np.where((sample_map(guide.priority, seeds) > 0.65) | (radius > 5), 1, 4)
        paths = trace_paths(seeds, guide.orientation.get_field(radius), score, half_lengths, min_step_counts)
        candidates = self._create_strokes(paths, stroke_pass.tool, radius)
        self.canvas.draw_fitted_strokes(candidates, target, importance, stroke_pass.min_amount)

    def _add_free_strokes(self, stroke_pass: FreePass, density: FloatMap, orientation: np.ndarray) -> None:
        spacing = stroke_pass.spacing * self.guide.scale
        cells = np.mgrid[0 : density.shape[1] : spacing, 0 : density.shape[0] : spacing].reshape(2, -1).T
        seeds = self.rng.permutation(cells + self.rng.uniform(0, spacing, cells.shape))
        seeds = seeds[sample_map(density, seeds) > self.rng.uniform(0.15, 1, len(seeds))]
        max_half_length = stroke_pass.max_half_length * self.guide.scale
        paths = trace_paths(
            seeds, orientation, density, max_half_length * self.rng.uniform(0.5, 1, len(seeds))
        )
        is_long = np.linalg.norm(paths[:, -1] - paths[:, 0], axis=1) > 0.6 * max_half_length
        strokes = self._create_strokes(
            paths[is_long][: stroke_pass.max_count], stroke_pass.tool, stroke_pass.radius
        )
        self._draw_strokes(strokes, stroke_pass.amount_range)

    def _create_strokes(
        self, paths: np.ndarray, tool: Tool, radius: float | np.ndarray, extension: float = 1.0
    ) -> list[Stroke]:
        radii = radius * self.guide.scale * self.rng.uniform(0.8, 1.2, len(paths))
        return fit_strokes(paths, tool, radii, extension, self.rng)


def plan_strokes(
    guide: Guide, seed: int, report: ProgressCallback = ignore_progress
) -> tuple[StrokePlan, list[FloatMap]]:
    """Return the plan, and the lightness after each of its five stages.

    After each stage, `report` gets the mean squared error of that lightness, weighted by `guide.detail`.
    """
    planner = StrokePlanner(guide, np.random.default_rng((seed, 2)))
    stages = (
        planner.scatter_base,
        planner.sweep_background,
        planner.shape_masses,
        planner.draw_lines,
        planner.refine_details,
    )
    snapshots = []
    for run_stage in stages:
        run_stage()
        snapshots.append(planner.canvas.lightness)
        report(1 / len(stages), (guide.detail * np.square(snapshots[-1] - guide.lightness)).mean())
    return StrokePlan(planner.canvas.groups, guide.lightness.shape), snapshots
