"""The examples that draw, against NumPy in double precision."""

import numpy as np
import pytest
from lessons import large, noise, samples, slow_to_build

from png_codec import chunk, encode


def assert_alike(picture, expected, tolerance, share):
    """All but a `share` of the pixels, since rounding decides those on an edge."""
    assert picture.shape == expected.shape
    is_close = (abs(picture - expected) <= tolerance).all(axis=-1)
    assert 1 - is_close.mean() <= share


def mandelbrot(centre, span, h, w):
    y, x = samples(h, w, 3)
    z = c = centre + (x - w / 2 - 1j * (y - h / 2)) * span / w
    colour = np.zeros((*c.shape, 3))
    is_left = np.ones(c.shape, bool)
    for count in range(100):
        escapes = is_left & (abs(z) > 100)
        time = count + 3 - np.log2(np.log2(abs(z[escapes])))
        colour[escapes] = 0.5 + 0.5 * np.cos(3.2 * np.log1p(time)[:, None] + [3.3, 3.85, 4.45])
        is_left &= ~escapes
        z = np.where(is_left, z * z + c, 0)
    return colour.mean(axis=(1, 3))


def test_mandelbrot(call, device):
    h, w = large(device, (21, 30), (301, 450))
    view = ["centre=[-0.7,0.2]", "span=3", f"h={h}", f"w={w}"]
    picture = call("mandelbrot", "mandelbrot[LIMIT = 100]", "picture", *view)
    assert_alike(picture, mandelbrot(-0.7 + 0.2j, 3, h, w), 1e-3, share=0.02)


BALLS = [
    ((0, 1, 0), 1, (0.9, 0.1, 0.06)),
    ((1.3, 0.6, -0.7), 0.6, (1, 0.55, 0.04)),
    ((-1.45, 0.7, -0.1), 0.7, (0.02, 0.35, 0.6)),
    ((0.85, 1.95, -0.2), 0.36, (0.95, 0.35, 0.3)),
    ((-0.6, 0.28, -1.6), 0.28, (0.05, 0.55, 0.35)),
]


def dot(a, b):
    return (a * b).sum(axis=-1, keepdims=True)


def unit(v):
    return v / np.sqrt(dot(v, v))


def smoothstep(low, high, x):
    t = np.clip((x - low) / (high - low), 0, 1)
    return 3 * t**2 - 2 * t**3


def scene(p):
    """The gap and the colour, with the smooth minimum in its other usual form."""
    gap, colour = 40, 0
    for centre, radius, tint in BALLS:
        own = np.sqrt(dot(p - centre, p - centre)) - radius
        colour = colour + (np.array(tint) - colour) * np.interp(gap - own, [-0.3, 0.3], [0, 1])
        gap = np.minimum(gap, own) - np.maximum(0.3 - abs(gap - own), 0) ** 2 / 1.2
    return np.minimum(p[:, 1:2], gap), np.where(p[:, 1:2] < gap, (0.75, 0.72, 0.7), colour)


def clearance(p, direction, slope):
    stops = 0.006 * np.arange(1, 25) ** 2
    return smoothstep(-1, 1, np.min([scene(p + t * direction)[0] / (slope * t) for t in stops], 0))


def radiance(origin, direction, bounces):
    sun = unit(np.array([-0.7, 0.8, -0.45]))
    travelled = np.zeros((len(direction), 1))
    for _ in range(200):
        travelled = np.minimum(travelled + scene(origin + travelled * direction)[0], 40)
    p = origin + travelled * direction
    normal = unit(np.hstack([scene(p + d)[0] - scene(p - d)[0] for d in 1e-5 * np.eye(3)]))
    sunlight = np.maximum(dot(normal, sun), 0) * clearance(p, sun, 0.12)
    skylight = (0.6 + 0.4 * normal[:, 1:2]) * clearance(p, normal, 1)
    facing = dot(normal, direction)
    mirror = 0.07 + 0.6 * np.clip(1 + facing, 0, 1) ** 5
    surface = (
        (1 - mirror) * scene(p)[1] * (sunlight * (1, 0.85, 0.65) + skylight * (0.3, 0.38, 0.52))
    )
    if bounces:
        surface += mirror * radiance(
            p + 0.01 * normal, direction - 2 * facing * normal, bounces - 1
        )
    height = np.sqrt(abs(direction[:, 1:2]))
    sky = (1 - height) * (0.95, 0.85, 0.78) + height * (0.2, 0.42, 0.9)
    sky += 14 * np.maximum(dot(direction, sun), 0) ** 80
    return surface + smoothstep(7, 40, travelled) * (sky - surface)


@slow_to_build
def test_raymarch(call, device):
    h, w = large(device, (12, 18), (40, 60))
    y, x = samples(h, w, 2).reshape(2, -1)
    directions = unit(np.stack([(x - w / 2) / h, 0.22 - y / h, np.full_like(x, 1.9)], axis=1))
    light = np.minimum(radiance(np.array([0, 1.9, -7]), directions, 1), 1)
    expected = np.sqrt(light.reshape(h, 2, w, 2, 3).mean(axis=(1, 3)))
    picture = call("raymarch", "render", "picture", f"h={h}", f"w={w}")
    assert_alike(picture, expected, 1 / 255, share=0.02)


def chart(opacity, h, w, x, y, size, hue, shape):
    def fit(column, low, high):
        return np.interp(column, [np.nanmin(column), np.nanmax(column)], [low, high])

    ramp = [(255, 215, 90), (255, 110, 70), (225, 50, 140), (110, 90, 245), (40, 210, 235)]
    inks = np.transpose([np.interp(fit(hue, 0, 4), range(5), lane) for lane in np.transpose(ramp)])
    rows, columns = np.mgrid[:h, :w]
    centres = fit(x, 0, w) + 1j * fit(y, h, 0)
    covered, colour = np.zeros((h, w, 1)), np.zeros((h, w, 3))
    for centre, radius, ink, kind in zip(centres, fit(size, 0.5, 5), inks, shape, strict=True):
        if np.isnan(centre + radius + ink[0]):
            continue
        p = columns + 0.5 + 1j * (rows + 0.5) - centre
        turned = p * np.exp(0.25j * np.pi)
        outside = [
            abs(p) - radius,
            np.maximum(abs(p.real) - radius, abs(p.imag) - 0.7 * radius),
            np.hypot(np.maximum(abs(turned.real) - radius * 2**0.5, 0), turned.imag) - 0.5,
        ][kind]
        coverage = np.round(16 * np.clip(0.5 - outside, 0, 1))[..., None] / 16
        covered += coverage
        colour += coverage * ink
    paper = np.where(
        ((rows % 60 == 30) | (columns % 60 == 30))[..., None], (26, 29, 44), (13, 15, 26)
    )
    depth = opacity * covered
    glowing = (60 * opacity * colour + 255 * depth**2) / (depth + 60)
    return (paper + glowing) / (1 + depth)


@slow_to_build
def test_scatter(call, device):
    n = large(device, 200, 3000)
    columns = dict(zip(["x", "y", "size", "hue"], 7 * noise(4, n) - 2, strict=True))
    for row, column in enumerate(columns.values()):
        column[row] = np.nan
    columns["shape"] = (np.arange(n) % 3).astype(np.uint8)
    words = ["scatter", "plot", "picture", "opacity=0.5", "h=45", "w=70"]
    picture = call(*words, **columns)
    assert_alike(picture, chart(0.5, 45, 70, **columns), 1.1, share=0.002)
    backwards = {name: column[::-1] for name, column in columns.items()}
    np.testing.assert_array_equal(picture, call(*words, on="sim:order=2", **backwards))


@slow_to_build
def test_the_scatter_demo_has_the_same_pixels_everywhere(call, device):
    words = ["scatter", "demo", "picture", f"n={large(device, 2000, 100_000)}", "h=40", "w=60"]
    picture = call(*words)
    assert len(np.unique(picture.reshape(-1, 3), axis=0)) > 100
    np.testing.assert_array_equal(picture, call(*words, on="sim:order=1"))


def correlate(picture, weights):
    reach = len(weights) // 2
    padded = np.pad(picture, [(reach, reach), (reach, reach), (0, 0)], "edge")
    windows = np.lib.stride_tricks.sliding_window_view(padded, weights.shape, (0, 1))
    return (windows * weights).sum(axis=(-2, -1))


def blur(photo, sigma):
    """Of colours that are multiplied by their alpha, and with the whole square at once."""
    bell = np.exp(-0.5 * (np.arange(-np.ceil(3 * sigma), np.ceil(3 * sigma) + 1) / sigma) ** 2)
    return correlate(premultiply(photo), np.outer(bell, bell) / bell.sum() ** 2)


def premultiply(photo):
    return np.dstack([photo[..., :3] * photo[..., 3:], photo[..., 3]])


def photos():
    """PNG files of each kind, with the red, green, blue and alpha that they hold."""
    deep = (noise(9, 14, 4) * 65536).astype(int)
    deep[:, :7, 3] = 0
    rgba, opaque = deep >> 8, np.ones((9, 14))
    palette = rgba[0, 6:].astype(np.uint8)
    tables = chunk(b"PLTE", palette[:, :3].tobytes()) + chunk(b"tRNS", palette[:, 3].tobytes())
    index = rgba[..., :1] % 8
    return {
        "grey": (encode(rgba[..., :1]), np.dstack([rgba[..., [0, 0, 0]] / 255, opaque])),
        "palette": (encode(index, 4, colour=3, extra=tables), palette[index[..., 0]] / 255),
        "alpha": (encode(rgba), rgba / 255),
        "16-bit": (encode(deep, 16), deep / 65535),
        "interlaced": (encode(rgba[..., :3], 8, True), np.dstack([rgba[..., :3] / 255, opaque])),
    }


@pytest.mark.parametrize("kind", photos())
def test_blur(call, tmp_path, kind):
    content, photo = photos()[kind]
    (tmp_path / "photo.png").write_bytes(content)
    blurred = call("filters", "blur", "blurred", "sigma=1.5", "photo=photo.png")
    np.testing.assert_allclose(premultiply(blurred), blur(photo, 1.5), atol=1e-6)


@slow_to_build
def test_edges(call):
    photo = noise(9, 14, 4)
    smooth = blur(photo, 0.7)
    on_white = smooth[..., :3] + 1 - smooth[..., 3:]
    sobel = np.outer([1, 2, 1], [-1, 0, 1])
    slope = np.linalg.norm(
        np.hypot(correlate(on_white, sobel), correlate(on_white, sobel.T)), axis=2
    )
    drawing = call("filters", "edges", "drawing", "sigma=0.7", photo=photo)
    np.testing.assert_allclose(drawing, np.exp(-1.7 * slope), atol=1e-5)
