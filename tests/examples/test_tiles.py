"""The tile kernels of examples/, against NumPy in float64, at sizes that leave ragged edges."""

import numpy as np
from lessons import large, noise, slow_to_build


def halves(*shape):
    return (2 * noise(*shape) - 1).astype("f2")


def assert_near(found, expected):
    """A few roundings to f16, each of a value as large as any."""
    np.testing.assert_allclose(found, expected, rtol=0, atol=2.0**-9 * abs(expected).max())


def softmax(x):
    weights = np.exp(x - x.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def attention_inputs(device):

    heads, n, d = large(device, (2, 37, 16), (3, 333, 64))
    q, k, v, d_o = 2 * halves(4, heads, n, d)
    scores = np.float64(q) @ k.swapaxes(1, 2) / np.sqrt(d)
    return d, (q, k, v, d_o), np.where(np.tri(n), scores, -np.inf)


@slow_to_build
def test_attention(call, device):
    d, (q, k, v, _), scores = attention_inputs(device)
    entry = f"attention[f16, {d}{large(device, ', 32, 16', '')}]"
    assert_near(call("attention", entry, "o", q=q, k=k, v=v), softmax(scores) @ v)
    logs = np.log2(np.exp(scores).sum(-1))
    assert_near(call("attention", entry, "logs", q=q, k=k, v=v), logs)


@slow_to_build
def test_attention_backward(call, device):
    d, (q, k, v, d_o), scores = attention_inputs(device)
    weights, d_weights = softmax(scores), np.float64(d_o) @ v.swapaxes(1, 2)
    d_scores = weights * (d_weights - (weights * d_weights).sum(-1, keepdims=True)) / np.sqrt(d)
    saved = {"o": np.float16(weights @ v), "logs": np.float32(np.log2(np.exp(scores).sum(-1)))}
    for name, expected in [
        ("d_q", d_scores @ k),
        ("d_k", d_scores.swapaxes(1, 2) @ q),
        ("d_v", weights.swapaxes(1, 2) @ d_o),
    ]:
        entry = f"attention_backward[f16, {d}]"
        assert_near(call("attention", entry, name, q=q, k=k, v=v, d_o=d_o, **saved), expected)


@slow_to_build
def test_linear(call, device):
    m, n, k = large(device, (19, 21, 23), (301, 515, 200))
    x, w, bias = halves(2, m, k), halves(n, k), halves(n)
    v = np.float64(x) @ w.T + bias
    gelu = v / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (v + 0.044715 * v**3)))
    entry = large(device, "linear[f16, 16, 16, 16]", "linear[f16]")
    assert_near(call("layers", entry, "y", x=x, w=w, bias=bias), gelu)


@slow_to_build
def test_layer_norm(call, device):
    for n in (1000, 1001):
        x, (gain, bias) = halves(5, n), halves(2, n)
        gaps = x - np.float64(x).mean(1, keepdims=True)
        expected = gaps / np.sqrt(gaps.var(1, keepdims=True) + 1e-5) * gain + bias
        assert_near(call("layers", "layer_norm[f16]", "y", x=x, gain=gain, bias=bias), expected)


@slow_to_build
def test_cross_entropy(call, device):
    n = large(device, 100, 32000)
    x, labels = 9 * halves(3, n), np.int32([0, n - 1, 17])
    chances, entry = (
        softmax(np.float64(x)),
        large(device, "cross_entropy[f16, 128]", "cross_entropy[f16]"),
    )
    assert_near(
        call("layers", entry, "loss", x=x, labels=labels), -np.log(chances[range(3), labels])
    )
    chances[range(3), labels] -= 1
    assert_near(call("layers", entry, "d_x", x=x, labels=labels), chances)


@slow_to_build
def test_convolve(call, device):
    h, w, c, outputs = large(device, (3, 18, 5, 3), (9, 70, 72, 136))
    x, filters = halves(2, h, w, c), halves(3, 3, c, outputs)
    padded = np.pad(np.float64(x), ((0, 0), (1, 1), (1, 1), (0, 0)))
    expected = sum(padded[:, i : i + h, j : j + w] @ filters[i, j] for i, j in np.ndindex(3, 3))
    entry = large(device, "convolve[f16, 16, 16, 16]", "convolve[f16]")
    assert_near(call("layers", entry, "y", x=x, filters=filters), expected)
