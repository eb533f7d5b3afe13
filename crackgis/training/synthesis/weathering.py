"""What water, spiders and repairs leave on a bridge: ragged like cracks, but none."""

import numpy as np
from numpy.random import Generator

from crackgis.training.synthesis.canvas import (
    STEP_PX,
    Canvas,
    Field,
    Stroke,
    across,
    blurred,
    draw,
    log_uniform,
    ruled,
    wobble,
)
from crackgis.training.synthesis.cracks import line_depth, meander
from crackgis.training.synthesis.distractors import SHARP_PX, any_heading
from crackgis.training.synthesis.textures import mottling, noise


def add_cobwebs(canvas: Canvas, rng: Generator) -> None:
    """Taut, dusty strands, which thicken towards the hubs that they leave."""
    width, strokes = log_uniform(rng, 1, 6), []
    depth, hub = line_depth(canvas, rng, width), rng.uniform(0, canvas.size, 2)
    for _ in range(rng.integers(2, 9)):
        count = int(log_uniform(rng, 30, 220) / STEP_PX)
        heading = rng.uniform(0, 2 * np.pi) + rng.normal(0, 0.35) * np.linspace(0, 1, count)
        path = hub + STEP_PX * np.cumsum(np.column_stack([np.cos(heading), np.sin(heading)]), 0)
        swell = 1 + rng.uniform(0, 2) * np.exp(-np.arange(count) / 8)
        dust = np.exp(0.35 * wobble(rng, count, 0.8))
        half_width = width / 2 * rng.uniform(0.5, 1.2) * swell * dust
        strokes.append(Stroke(path, half_width, depth * np.sqrt(swell) * dust))
        if rng.random() < 0.35:
            hub = rng.choice(path)
    cover, _ = draw(strokes, canvas.size, SHARP_PX * rng.uniform(1, 3))
    canvas.darken(cover * np.clip(1 + 0.3 * noise(rng, canvas.size, 0.5, 2), 0, 2))


def add_runs(canvas: Canvas, rng: Generator) -> None:
    """Where water has run down: streaks side by side, dirty or limy, some with dark margins."""
    heading, width = any_heading(rng), log_uniform(rng, 3, 30)
    crookedness, strokes = log_uniform(rng, 0.02, 0.15), []
    for _ in range(rng.integers(2, 9)):
        path = ruled(rng, canvas.size, heading + rng.normal(0, 0.03), log_uniform(rng, 120, 700))
        fade = np.linspace(1.2, rng.uniform(0, 0.7), len(path))
        swell = log_uniform(rng, 0.5, 2) * np.exp(0.25 * wobble(rng, len(path), 1.4, 150))
        strokes.append(Stroke(meander(rng, path, crookedness, 5), width / 2 * swell, fade))
    cover, _ = draw(strokes, canvas.size, min(width * rng.uniform(0.1, 0.3), 4))
    cover *= np.clip(1 + rng.uniform(0, 0.4) * noise(rng, canvas.size, 0.8, 2), 0, 2)
    strength = log_uniform(rng, 0.04, 0.45)
    canvas.light += rng.choice([-1, -1, 1]) * strength * cover
    if width > 8 and rng.random() < 0.4:
        canvas.light -= strength * _margin(np.minimum(cover, 1))


def add_patch(canvas: Canvas, rng: Generator) -> None:
    """Grout, a repair or flaked paint: another shade and grain, behind a ragged, dirty edge."""
    inside = _ragged_area(rng, canvas.size)
    cover = np.clip(inside / log_uniform(rng, 1, 4) + 0.5, 0, 1)
    step = rng.choice([-1, 1, 1]) * log_uniform(rng, 0.08, 0.7)
    grain = log_uniform(rng, 0.01, 0.08) * mottling(rng, canvas.size)
    if not canvas.target.any():
        grain += rng.random() * (blurred(canvas.light, 6) - canvas.light)
    canvas.light += cover * (step + grain)
    if rng.random() < 0.7:
        rim = np.exp(-((inside / log_uniform(rng, 1, 6) + 0.7) ** 2))
        dirt = np.clip(0.6 + 0.5 * noise(rng, canvas.size, 1.1, 1.5), 0, 2)
        canvas.light -= abs(step) * rng.uniform(0.15, 0.7) * rim * dirt


def add_crust(canvas: Canvas, rng: Generator) -> None:
    """Efflorescence: pale scabs, between which the concrete shows as winding dark gaps."""
    grain, stretch = log_uniform(rng, 1, 4), log_uniform(rng, 1, 4)
    scabs = noise(rng, canvas.size, rng.choice([1.1, 1.4, 1.8]), grain, stretch)
    scabs += np.minimum(_ragged_area(rng, canvas.size) / 10, rng.uniform(0.3, 1.2))
    cover = np.clip(scabs * log_uniform(rng, 0.7, 5), 0, 1)
    canvas.light += log_uniform(rng, 0.15, 1) * cover * (blurred(canvas.target, 3) < 0.02)


def _ragged_area(rng: Generator, size: int) -> Field:
    """Roughly each pixel's depth inside a band or a half plane."""
    side = across(size, any_heading(rng)) + rng.uniform(-0.35, 0.35) * size
    if rng.random() < 0.6:
        side = log_uniform(rng, 12, 110) - np.abs(side)
    side += log_uniform(rng, 2, 25) * noise(rng, size, 1.8, log_uniform(rng, 1, 2.5))
    return np.asarray(side, np.float32)


def _margin(cover: Field) -> Field:
    return np.asarray((4 * cover * (1 - cover)) ** 2, np.float32)
