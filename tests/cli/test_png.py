"""PNG files in and out of `ambi run`, against a codec written from the standard."""

import struct

import numpy as np
import pytest
from cli_support import assert_refused, copied, copier, run_source

from png_codec import SIGNATURE, chunk, decode, encode, read_chunks


def noise(shape, depth=8):
    return np.random.default_rng(3).integers(0, 2**depth, shape)


@pytest.fixture
def read(tmp_path):
    def read_as(content, element, dimensions="h, w"):
        (tmp_path / "mon été.PNG").write_bytes(content)
        return np.array(copied(element, dimensions, tmp_path / "mon été.PNG"))

    return read_as


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize("depth", [8, 16])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_every_direct_form(read, channels, depth, interlaced):
    pixels = noise((9, 11, channels), depth)
    assert (read(encode(pixels, depth, interlaced), f"u{depth}", "h, w, c") == pixels).all()


@pytest.mark.parametrize("depth", [1, 2, 4])
def test_shallow_grey_and_palettes(read, depth):
    indexes, colours = noise((5, 7, 1), depth), noise((2**depth, 4))
    assert (read(encode(indexes, depth), "u8") == indexes[..., 0] * 255 // (2**depth - 1)).all()
    extra = chunk(b"PLTE", bytes(colours[:, :3].ravel().tolist())) + chunk(
        b"tRNS", bytes(colours[:, 3].tolist())
    )
    assert (read(encode(indexes, depth, True, 3, extra), "u8x4") == colours[indexes[..., 0]]).all()


def test_a_picture_becomes_what_the_parameter_takes(read):
    colour, grey = encode(np.array([[[255, 51, 0]]])), encode(np.array([[[0x8080, 0xFFFF]]]), 16)
    assert read(colour, "f32x4").tolist() == [[[1, 0.2, 0, 1]]]
    assert read(colour, "u8").tolist() == [[round(0.299 * 255 + 0.587 * 51)]]
    assert read(colour, "u16x3").tolist() == [[[65535, 51 * 257, 0]]]
    assert read(grey, "u8x4").tolist() == [[[128, 128, 128, 255]]]
    assert read(encode(np.array([[[0], [127], [128]]])), "bool").tolist() == [[False, False, True]]


@pytest.mark.parametrize(
    ("element", "dimensions", "shape", "film"),
    [
        ("u8", "h, w", (5, 7), (1, 5, 7, 1)),
        ("u8x2", "h, w", (5, 7, 2), (1, 5, 7, 2)),
        ("u8", "h, w, c", (5, 7, 3), (1, 5, 7, 3)),
        ("u16x4", "h, w", (5, 7, 4), (1, 5, 7, 4)),
        ("u8", "t, h, w", (3, 5, 7), (3, 5, 7, 1)),
        ("u8x3", "t, h, w", (2, 55, 60, 3), (2, 55, 60, 3)),  # a frame of several chunks
    ],
)
def test_saving(tmp_path, element, dimensions, shape, film):
    depth = 16 if element.startswith("u16") else 8
    pixels = noise(shape, depth).astype(f"u{depth // 8}")
    np.save(tmp_path / "x.npy", pixels)
    words = ["x=x.npy", "--save", "y=y.png", "--fps", "25"]
    run_source(copier(element, dimensions), "f", *words, cwd=tmp_path, check=True)
    content = (tmp_path / "y.png").read_bytes()
    np.testing.assert_array_equal(decode(content), pixels.reshape(film))
    chunks = dict(read_chunks(content))
    if film[0] > 1:
        assert chunks[b"acTL"] == struct.pack(">II", film[0], 0)
        assert chunks[b"fcTL"][4:] == struct.pack(">IIIIHHBB", film[2], film[1], 0, 0, 1, 25, 0, 0)
    else:
        assert b"acTL" not in chunks


def test_a_picture_settles_a_type_that_is_left_open(tmp_path):
    source = "kernel f[T: number](in x: T[h, w], out y: T) { y = x[0, 0]; }"
    (tmp_path / "x.png").write_bytes(encode(np.array([[[0x3333]]]), 16))
    assert run_source(source, "f", "x=x.png", cwd=tmp_path, check=True).stdout == "y = 13107\n"
    assert run_source(source, "f[f32]", "x=x.png", cwd=tmp_path, check=True).stdout == "y = 0.2\n"


def test_floats_are_clamped(tmp_path):
    words = ["x=[[-1,0.2,1,2,nan]]", "--save", "y=y.png"]
    run_source(copier("f32", "h, w"), "f", *words, cwd=tmp_path, check=True)
    assert decode((tmp_path / "y.png").read_bytes()).ravel().tolist() == [0, 51, 255, 255, 0]


def test_a_bad_picture_is_explained(tmp_path):
    good = encode(noise((9, 9, 3)))
    huge = (
        SIGNATURE + chunk(b"IHDR", struct.pack(">IIBBBBB", 2**30, 2**30, 8, 2, 0, 0, 0)) + good[33:]
    )
    for content, element, words in [
        (good[:100], "u8", "cut short"),
        (huge, "u8", "cut short"),
        (good[:60] + b"oops" + good[64:], "u8", "damaged"),
        (b"\xff\xd8\xff\xe0 and so on", "u8", "JPEG"),
        (b"", "u8", "not a PNG file"),
        (good, "i32", "not i32"),
    ]:
        (tmp_path / "x.png").write_bytes(content)
        assert_refused(run_source(copier(element, "h, w"), "f", "x=x.png", cwd=tmp_path), words)


@pytest.mark.parametrize(
    ("element", "dimensions"), [("u8x3", "...n"), ("u8x3", "...b, h, w"), ("u8", "...b, h, w, c")]
)
def test_leading_axes_keep_the_shape_of_a_picture(tmp_path, element, dimensions):
    pixels = noise((2, 4, 3))
    (tmp_path / "a.png").write_bytes(encode(pixels))
    assert copied(element, dimensions, tmp_path / "a.png") == pixels.tolist()
