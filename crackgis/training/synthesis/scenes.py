"""Puts a scene together on a canvas, and takes its picture."""

import math

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from crackgis.training.synthesis import distractors, weathering
from crackgis.training.synthesis.canvas import Canvas, blurred, log_uniform, wobble
from crackgis.training.synthesis.cracks import add_cracks
from crackgis.training.synthesis.textures import add_stains, mottling, white_noise

CLUTTER = (
    (add_stains, 0.5),
    (distractors.add_joints, 0.35),
    (distractors.add_scratches, 0.3),
    (distractors.add_smudges, 0.3),
    (distractors.add_paint, 0.15),
    (distractors.add_cables, 0.12),
    (weathering.add_cobwebs, 0.12),
    (weathering.add_runs, 0.15),
    (weathering.add_patch, 0.18),
    (weathering.add_crust, 0.12),
)


def furnish(canvas: Canvas, rng: Generator) -> None:
    """Add clutter and cracks, and wear the picture down, but never so that a real crack is lost."""
    contrast = _crack_contrast(canvas)
    has_cracks = math.isfinite(contrast)
    if rng.random() < 0.45:
        canvas.light += min(contrast / 3, 0.1) * rng.random() * mottling(rng, canvas.size)
    groove_heading = None
    if rng.random() < 0.22 and contrast > 0.2:
        groove_heading = distractors.any_heading(rng)
        distractors.add_grooves(canvas, rng, groove_heading)
    for add, chance in CLUTTER:
        if rng.random() < chance * (0.6 if has_cracks else 1):
            add(canvas, rng)
    out_of_focus = not has_cracks and rng.random() < 0.08  # far behind the surface
    if out_of_focus:
        _defocus(canvas, rng, 3.5, 9)
    elif rng.random() < 0.6:
        _defocus(canvas, rng, 0.4, 3.0 if contrast > 0.3 else 1.3)
    grain = min(log_uniform(rng, 0.003, 0.04), contrast / 4)
    canvas.light += grain * white_noise(rng, canvas.size)
    if rng.random() < 0.2:  # a sensor's columns differ, and a line scanner's much
        columns = rng.uniform(0.2, 1) * grain * wobble(rng, canvas.size, rng.uniform(0, 0.7))
        canvas.light += columns if rng.random() < 0.5 else columns[:, None]
    chances = (0.75, 0.2, 0.05) if has_cracks else (0.25, 0.5, 0.25)
    for _ in range(0 if out_of_focus else rng.choice(3, p=chances)):
        add_cracks(canvas, rng, groove_heading)
    if rng.random() < 0.2:
        distractors.add_shadow(canvas, rng)
    if rng.random() < 0.1:
        distractors.add_border(canvas, rng)


def overlay(canvas: Canvas, other: Canvas, rng: Generator) -> None:
    """Two pictures in one: real cracks on other surfaces, and surfaces that no photograph shows."""
    detail, strength = other.light - other.light.mean(), log_uniform(rng, 0.3, 1.2)
    own, theirs = _crack_contrast(canvas), _crack_contrast(other)
    grain, their_grain = canvas.roughness(1.2), other.roughness(1.2)
    if math.isfinite(own):
        strength = min(strength, own / 6 / their_grain)
    elif math.isfinite(theirs) and rng.random() < 0.75:
        strength = min(max(rng.uniform(6, 14) * grain / theirs, 0.15), 1.5)
        canvas.light += strength * detail
        canvas.target, canvas.weight = other.target, np.minimum(canvas.weight, other.weight)
        return
    # In a negative, cracks are pale, labelled or not; but their sunlit lips would look like more.
    canvas.light -= strength * detail
    if math.isfinite(theirs):
        canvas.weight *= (cv2.blur(other.target, (15, 15)) < 0.02) | (canvas.target > 0)


def expose(canvas: Canvas, rng: Generator, severity: float) -> NDArray[np.uint8]:
    """Grey levels through a random camera. `severity` is from 0, unchanged, to 1."""
    light = canvas.light
    middle = float(np.percentile(light[::8, ::8], 85))  # exposed for the bright part
    if rng.random() < 0.15 * severity:  # sharpened in the camera
        light = light + rng.uniform(0.3, 1.2) * (light - blurred(light, rng.uniform(0.8, 2)))
    level = middle + severity * rng.random() * (math.log(rng.uniform(0.13, 0.8)) - middle)
    gamma = math.exp(severity * rng.uniform(-0.5, 0.4))
    grey = cv2.convertScaleAbs(cv2.exp((light - middle) * gamma + level), alpha=255)
    if rng.random() < 0.5 * severity:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(65, 98))]
        return np.asarray(cv2.imdecode(cv2.imencode(".jpg", grey, quality)[1], 0), np.uint8)
    return np.asarray(grey, np.uint8)


def _crack_contrast(canvas: Canvas) -> float:
    """How much darker the labelled cracks are than their surroundings; infinite if none."""
    on_crack = canvas.target > 0.5
    if not on_crack.any():
        return math.inf
    dip = cv2.blur(canvas.light, (31, 31))[on_crack] - canvas.light[on_crack]
    return max(float(np.percentile(dip, 75)), 0.01)


def _defocus(canvas: Canvas, rng: Generator, least: float, most: float) -> None:
    sigma = log_uniform(rng, least, most)
    shake = rng.uniform(1, 1.8) if rng.random() < 0.3 else 1
    along_x, along_y = rng.permutation([sigma, sigma * shake])
    light = cv2.GaussianBlur(canvas.light, (0, 0), along_x, sigmaY=along_y)
    canvas.light = np.asarray(light, np.float32)
    canvas.blur = math.hypot(0.5, sigma * math.sqrt(shake))
