"""Pictures for the tests of scan decoding."""

import numpy as np
from PIL import Image


def sample_page(size=(600, 800), seed=0):
    """Black and white blocks with no symmetry, so that any wrong turn or inversion shows."""
    blocks = np.random.default_rng(seed).random((10, 10)) < 0.6
    return Image.fromarray(blocks.astype(np.uint8) * 255).resize(size, Image.Resampling.NEAREST)


def assert_shows(page, image):
    assert (page.width, page.height) == image.size
    assert page.grey.dtype == np.uint8
    assert page.grey.flags.c_contiguous
    expected = np.asarray(image.convert("L").resize(page.grey.shape[::-1], Image.Resampling.BOX))
    assert np.abs(page.grey.astype(int) - expected).mean() < 4
