"""A PNG encoder and decoder written from the standard, so that libpng has a witness."""

import struct
import zlib

import numpy as np

SIGNATURE = b"\x89PNG\r\n\x1a\n"
COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}
# The first row and column of each pass, and their steps.
ADAM7 = [
    (0, 0, 8, 8),
    (0, 4, 8, 8),
    (4, 0, 8, 4),
    (0, 2, 4, 4),
    (2, 0, 4, 2),
    (0, 1, 2, 2),
    (1, 0, 2, 1),
]


def chunk(name, data):
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))


def pack_row(row, depth):
    bits = row.reshape(-1, 1) >> np.arange(depth)[::-1] & 1
    return b"\0" + np.packbits(bits.astype(np.uint8)).tobytes()


def encode(pixels, depth=8, interlaced=False, colour=None, extra=b""):
    height, width, channels = pixels.shape
    passes = [pixels[y::dy, x::dx] for y, x, dy, dx in ADAM7] if interlaced else [pixels]
    rows = b"".join(pack_row(row, depth) for part in passes if part.size for row in part)
    header = struct.pack(
        ">IIBBBBB", width, height, depth, colour or COLOUR_TYPES[channels], 0, 0, interlaced
    )
    return (
        SIGNATURE
        + chunk(b"IHDR", header)
        + extra
        + chunk(b"IDAT", zlib.compress(rows))
        + chunk(b"IEND", b"")
    )


def read_chunks(content):
    assert content.startswith(SIGNATURE)
    rest = content[len(SIGNATURE) :]
    while rest:
        length = int.from_bytes(rest[:4], "big")
        name, data = rest[4:8], rest[8 : 8 + length]
        assert rest.startswith(chunk(name, data))
        yield name, data
        rest = rest[length + 12 :]


def unfilter(data, height, step):
    rows = np.frombuffer(zlib.decompress(data), np.uint8).reshape(height, -1).astype(int)
    out = np.zeros((height + 1, step + rows.shape[1] - 1), int)
    for y, row in enumerate(rows, 1):
        for x, byte in enumerate(row[1:], step):
            left, up, corner = out[y, x - step], out[y - 1, x], out[y - 1, x - step]
            guess = left + up - corner
            paeth = [left, up, corner][np.argmin(np.abs(guess - np.array([left, up, corner])))]
            out[y, x] = (byte + [0, left, up, (left + up) // 2, paeth][row[0]]) % 256
    return out[1:, step:].astype(np.uint8)


def decode(content):
    """Gives [frames, height, width, channels]."""
    chunks = list(read_chunks(content))
    width, height, depth, colour = struct.unpack(">IIBB", chunks[0][1][:10])
    channels = next(count for count, code in COLOUR_TYPES.items() if code == colour)
    frames = [b"".join(data for name, data in chunks if name == b"IDAT")]
    numbered = [(name, data) for name, data in chunks if name in (b"fcTL", b"fdAT")]
    for sequence, (name, data) in enumerate(numbered):
        assert int.from_bytes(data[:4], "big") == sequence
        if name == b"fdAT":
            frames[-1] += data[4:]
        elif sequence:
            frames.append(b"")
    planes = np.array([unfilter(frame, height, channels * depth // 8) for frame in frames])
    return planes.view(f">u{depth // 8}").reshape(-1, height, width, channels)
