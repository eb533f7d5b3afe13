import numpy as np
import pytest

from crackgis.training.synthesis.cracks import add_cracks
from crackgis.training.synthesis.scenes import CLUTTER, expose, furnish
from crackgis.training.synthesis.textures import surface


@pytest.mark.parametrize("add", [add for add, _ in CLUTTER], ids=lambda add: add.__name__)
def test_clutter_changes_the_picture_and_never_the_labels(add):
    changed = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        canvas = surface(rng, 192)
        if seed % 2:
            add_cracks(canvas, rng)
        light, target = canvas.light.copy(), canvas.target.copy()
        add(canvas, rng)
        assert np.array_equal(canvas.target, target)
        assert canvas.light.dtype == np.float32 and np.isfinite(canvas.light).all()
        changed += np.abs(canvas.light - light).max() > 0.02
    assert changed >= 15


def test_any_scene_of_any_size_gives_a_picture_and_labels():
    for seed in range(150):
        rng = np.random.default_rng(seed)
        size = int(rng.integers(64, 200))
        canvas = surface(rng, size)
        furnish(canvas, rng)
        assert np.isfinite(canvas.light).all()
        assert expose(canvas, rng, 1).shape == canvas.target.shape == (size, size)
        assert 0 <= canvas.target.min() <= canvas.target.max() <= 1
