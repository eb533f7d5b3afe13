"""Sound surfaces: grain, mottling, aggregate, pores and stains."""

import functools

import cv2
import numpy as np
from numpy.random import Generator

from crackgis.training.synthesis.canvas import Canvas, Field, log_uniform

TILE_PX = 1024
SLOPES = (0.0, 0.5, 0.8, 1.1, 1.4, 1.8)


@functools.cache
def _tile(slope: float) -> Field:
    """Seamless noise whose amplitude falls with frequency by this power."""
    frequency = np.hypot(*np.meshgrid(np.fft.rfftfreq(TILE_PX), np.fft.fftfreq(TILE_PX)))
    white = np.random.default_rng(round(10 * slope)).standard_normal((TILE_PX, TILE_PX))
    tile = np.fft.irfft2(np.fft.rfft2(white) * (frequency + 0.004) ** -slope)
    return np.tile((tile - tile.mean()) / tile.std(), (2, 2)).astype(np.float32)


def white_noise(rng: Generator, size: int) -> Field:
    top, left = rng.integers(TILE_PX, size=2)
    return _tile(0.0)[top : top + size, left : left + size]


def noise(rng: Generator, size: int, slope: float, grain: float = 1, stretch: float = 1) -> Field:
    """Noise with about unit spread, enlarged by `grain` and drawn out in a random direction."""
    turn = rng.uniform(0, 2 * np.pi)
    rotation = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
    to_tile = np.column_stack([rotation / [[grain], [grain * stretch]], rng.uniform(700, 1300, 2)])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    field = cv2.warpAffine(_tile(slope), to_tile, (size, size), None, flags, cv2.BORDER_WRAP)
    return np.asarray(field, np.float32)


def mottling(rng: Generator, size: int) -> Field:
    stretch = log_uniform(rng, 1.2, 8) if rng.random() < 0.35 else 1
    field = noise(rng, size, rng.choice(SLOPES[1:5]), log_uniform(rng, 0.9, 2.5), stretch)
    if rng.random() < 0.6:  # dirt darkens a few places much, and lightens none
        field = field - rng.uniform(0.05, 0.4) * np.minimum(field, 0) ** 2
    return field


def surface(rng: Generator, size: int) -> Canvas:
    """Concrete or asphalt with no crack in it."""
    contrast = log_uniform(rng, 0.015, 0.12)
    light = mottling(rng, size)
    grit = rng.uniform(0, 1) if rng.random() < 0.7 else rng.uniform(1, 3)
    light += grit * noise(rng, size, 0.0, log_uniform(rng, 1, 3))
    if rng.random() < 0.3:
        stones = noise(rng, size, 0.0, log_uniform(rng, 2, 9))
        light += rng.uniform(1, 4) * np.clip(3 * (stones - rng.uniform(0, 1.2)), 0, 1)
    return Canvas.blank(np.float32(contrast) * light + np.float32(np.log(0.5)))


def add_stains(canvas: Canvas, rng: Generator) -> None:
    """Pores, specks, rust runs and damp patches: dark, ragged, and sometimes long."""
    for _ in range(rng.integers(1, 4)):
        stretch = log_uniform(rng, 1.5, 6) if rng.random() < 0.3 else 1
        field = noise(rng, canvas.size, rng.choice(SLOPES), log_uniform(rng, 1.5, 6), stretch)
        spots = np.clip((field - rng.uniform(1.3, 2.6)) * log_uniform(rng, 0.7, 6), 0, 1)
        canvas.light -= rng.choice([1, 1, 1, -0.6]) * log_uniform(rng, 0.05, 0.9) * spots
