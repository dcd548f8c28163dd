"""The examples that step, solve and sample, against NumPy in double precision."""

import numpy as np
import pytest
from lessons import large, noise, slow_to_build

BODY = np.dtype([("position", "f4", 3), ("velocity", "f4", 3), ("mass", "f4")])


def test_nbody(call, device):
    values = noise(large(device, 70, 1500), 7)
    values[:, 6] /= len(values)
    position, velocity, mass = np.split(values.astype(float), [3, 6], axis=1)
    for _ in range(3):
        position += 0.05 * velocity
        toward = position - position[:, None]
        velocity += 0.1 * (mass * toward / ((toward**2).sum(2, keepdims=True) + 0.01) ** 1.5).sum(1)
        position += 0.05 * velocity
    bodies = call("nbody", "advance", "bodies", "steps=3", "dt=0.1", bodies=values.view(BODY)[:, 0])
    np.testing.assert_allclose(bodies["position"], position, atol=1e-5)
    np.testing.assert_allclose(bodies["velocity"], velocity, atol=1e-4)


@slow_to_build
def test_each_galaxy_shines_where_its_core_is(call):
    frames = call("nbody", "collide", "frames", "stars=2", "count=2", "h=40", "w=70")
    rows, columns = np.mgrid[:40, :70] + 0.5
    for side, half in [(1, columns > 35), (-1, columns < 35)]:
        light = (frames[0, ..., 1] - frames[0, 0, 0, 1]) * half
        centre = [np.average(axis, weights=light) for axis in (columns, rows)]
        np.testing.assert_allclose(centre, [35 + 16 * side, 20 - 7.5 * side], atol=0.5)
    assert not np.array_equal(frames[0], frames[1])


def swing(states, seconds):
    """Lagrange's equations as a linear system, by the midpoint rule in small steps."""

    def rate(states):
        angles, speeds = states[..., :2], states[..., 2:]
        between = angles[..., :, None] - angles[..., None, :]
        hanging = np.array([[2, 1], [1, 1]])
        forces = -(hanging * np.sin(between)) @ speeds[..., None] ** 2
        forces[..., 0] -= [2, 1] * np.sin(angles)
        return np.dstack([speeds, np.linalg.solve(hanging * np.cos(between), forces)[..., 0]])

    for _ in range(400):
        states = states + seconds / 400 * rate(states + seconds / 800 * rate(states))
    return states


def test_pendulums(call):
    states = 4 * noise(5, 7, 4) - 2
    after = call("pendulums", "advance", "states", "steps=50", "dt=0.02", states=states)
    np.testing.assert_allclose(after, swing(states.astype(float), 1), atol=5e-4)


@slow_to_build
def test_the_pendulums_animation(call):
    y, x = np.mgrid[:5, :7] + 0.5
    states = swing(np.pi * np.dstack([2 * x / 7 - 1, 2 * y / 5 - 1, 0 * x, 0 * x]), 0.75)
    hue = 0.55 + 0.45 * np.cos(states[..., 1:2] + [-1.2, -0.2, 0.8])
    frames = call("pendulums", "swing", "frames", "count=3", "h=5", "w=7")
    np.testing.assert_allclose(frames[2], hue * (0.65 + 0.35 * np.cos(states[..., :1])), atol=1e-4)


def compress(matrix):
    rows, columns = np.nonzero(matrix)
    starts = np.searchsorted(rows, np.arange(len(matrix) + 1))
    return {
        "starts": starts.astype("i4"),
        "columns": columns.astype("i4"),
        "values": matrix[rows, columns],
    }


@slow_to_build
def test_conjugate_gradients(call, device):
    n = large(device, 40, 1500)
    root = np.where(noise(n, n) < 3 / n, noise(n, n + 1)[:, 1:] - 0.5, 0).astype(float)
    matrix = root @ root.T + 0.1 * np.eye(n)
    for b in (noise(n).astype(float), np.zeros(n)):
        x = call("conjugate_gradients", "solve", "x", "tolerance=1e-12", b=b, **compress(matrix))
        np.testing.assert_allclose(x, np.linalg.solve(matrix, b), atol=1e-9)


def test_conjugate_gradients_refuses_an_indefinite_matrix(ambi):
    matrix = ["starts=[0,1,2]", "columns=[0,1]", "values=[1,-2]", "b=[1,1]", "tolerance=1e-9"]
    result = ambi("run", "examples/conjugate_gradients.ambi", "solve", *matrix, "--device", "sim")
    assert result.returncode == 1 and "not positive definite" in result.stderr


@slow_to_build
def test_the_potential(call):
    def second_difference(n):
        return 2 * np.eye(n) - np.eye(n, k=1) - np.eye(n, k=-1)

    matrix = np.kron(second_difference(10), np.eye(20)) + np.kron(np.eye(10), second_difference(20))
    charge = np.zeros((10, 20))
    charge[[3, 7, 4, 2, 7, 8], [4, 6, 10, 14, 16, 12]] = [1, -1] * 3
    level = np.tanh(4 * np.linalg.solve(matrix, charge.ravel())).reshape(10, 20, 1)
    tint = np.where(level > 0, (0.8, 0.15, 0.1), (0.05, 0.3, 0.65))
    colour = (1 - abs(level)) * (0.98, 0.96, 0.92) + abs(level) * tint
    picture = call("conjugate_gradients", "potential", "picture", "h=10", "w=20")
    np.testing.assert_allclose(
        picture, colour * (1 - np.sin(10 * np.pi * level) ** 12 / 4), atol=1e-3
    )


def payoffs(shocks):
    years = np.arange(1, 13) / 12
    shares = 100 * np.exp((0.05 - 0.3**2 / 2) * years + 0.3 * shocks.cumsum(axis=1) / 12**0.5)
    return np.exp(-0.05) * np.maximum(shares.mean(axis=1) - 90, 0)


@slow_to_build
def test_monte_carlo(call, device):
    n = large(device, 2001, 1_000_001)
    option = [f"paths={n}", "strike=90", "volatility=0.3", "seed=7"]
    estimate = call("monte_carlo", "price", "result", *option).item()
    shocks = call(
        "std", "random_normal[f32]", "x", "seed=7", f"n={12 * n}", on=large(device, "sim", device)
    )
    same = payoffs(shocks.reshape(n, 12).astype(float))
    assert estimate == pytest.approx((same.mean(), same.std(ddof=1) / n**0.5), 2e-5)
    others = payoffs(np.random.default_rng(0).standard_normal((n, 12)))
    assert estimate[0] == pytest.approx(others.mean(), abs=4 * 2**0.5 * estimate[1])
