"""Seeded pictures of overlapping blobs, which stir a network much as photos do.

They set the int8 ranges, so that any weights can be quantised without photos, and so that views
depend on no user's data.
"""

import random

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter


def patterns(side: int, count: int = 12) -> list[NDArray[np.uint8]]:
    return [_pattern(seed, side) for seed in range(count)]


def _pattern(seed: int, side: int) -> NDArray[np.uint8]:
    uniform = random.Random(seed).uniform  # Unlike NumPy's, its sequence is promised to last.
    tint = [uniform(40, 200) for _ in range(3)]
    image = Image.new("RGB", (448, 448), tuple(int(uniform(0, 255)) for _ in range(3)))
    draw = ImageDraw.Draw(image)
    radii = [4 / uniform(0.02, 1) for _ in range(int(10 ** uniform(1, 3.3)))]
    for radius in sorted(radii, reverse=True):
        x, y, stretch, light = uniform(0, 448), uniform(0, 448), uniform(0.3, 2), uniform(-90, 90)
        colour = tuple(int(min(255, max(0, part + light + uniform(-50, 50)))) for part in tint)
        wide, tall = radius * stretch, radius / stretch
        draw.ellipse((x - wide, y - tall, x + wide, y + tall), colour)
    blurred = image.filter(ImageFilter.GaussianBlur(seed % 3))
    return np.asarray(blurred.resize((side, side), Image.Resampling.BICUBIC))
