"""The examples that descend a gradient."""

import numpy as np
import pytest


@pytest.mark.slow
def test_fit_finds_the_parameters(call):
    found = call("fit", "fit", "result", "count=60", "h=4", "w=4")
    np.testing.assert_allclose(found, [1.3, 0.6], atol=1e-3)


@pytest.mark.slow
def test_splats_come_to_look_like_the_picture(call):
    y, x = np.mgrid[:12, :16] / 16
    photo = np.stack([x, y, (x - 0.5) ** 2 + y**2 < 0.2], axis=-1).astype(np.float32)
    picture = call("splats", "paint", "picture", "count=20", "rounds=150", photo=photo)
    assert ((picture - photo) ** 2).mean() < 0.1 * ((0.5 - photo) ** 2).mean()
