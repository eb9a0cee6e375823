"""Data as users have it, and data that is hard for a search. Each takes a generator and a shape."""

import numpy as np


def clustered(rng, shape):
    centres = rng.normal(size=(7, shape[1]))
    return centres[np.sort(rng.integers(0, 7, shape[0]))] + rng.normal(size=shape) / 2


def duplicated(rng, shape):
    x = rng.normal(size=shape)
    x[rng.random(shape[0]) < 0.3] = x[0]
    return x[rng.integers(0, shape[0], shape[0])]


def spoilt(rng, shape):
    x = rng.normal(size=shape)
    for factor in [0, 1e-25, 1e4, 1e6, 1e25, np.inf, np.nan]:
        x[rng.integers(0, shape[0], 2)] *= factor
    return x


def halfway(rng, shape):
    """Entries that float16 rounds by as much as it can, and often all one way."""
    ways = rng.choice([0.999, 1.001], (shape[0], 1))
    return rng.choice([-1, 1], shape, p=[0.02, 0.98]) * (
        1 + 2.0**-11 * ways + 2.0**-10 * rng.integers(0, 2, shape)
    )


def places(rng, rows):
    """Latitudes and longitudes: a town, repeats, both poles, and both sides of the date line."""
    x = rng.uniform(-1, 1, (rows, 2)) * [np.pi / 2, 4 * np.pi]
    town, repeats, poles, edges = rng.permutation(rows)[: rows // 8 * 4].reshape(4, -1)
    x[town] = 0.8 + rng.normal(size=(len(town), 2)) * rng.choice([1e-4, 1e-7, 1e-10])
    x[repeats] = x[rng.choice(town[:9], len(repeats))]
    x[poles, 0] = rng.choice([-np.pi / 2, np.pi / 2, 1.5709], len(poles))
    x[edges, 1] = rng.choice([-np.pi, np.pi], len(edges)) + rng.normal(size=len(edges)) / 1000
    x[rng.integers(0, rows, 2)] = [[np.nan, 0], [0, np.inf]]
    return x


KINDS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "clustered": clustered,
    "duplicated": duplicated,
    "offset": lambda rng, shape: rng.normal(size=shape) + rng.choice([10, 1000]),
    "tiny": lambda rng, shape: rng.normal(size=shape) * rng.choice([1e-11, 1e-22, 1e-42]),
    "huge": lambda rng, shape: rng.normal(size=shape) * rng.choice([1e10, 1e19, 1e37]),
    "uneven": lambda rng, shape: (
        rng.normal(size=shape) * np.exp(4 * rng.normal(size=(shape[0], 1)))
    ),
    "sorted": lambda rng, shape: np.cumsum(rng.random(shape), axis=0),
    "spoilt": spoilt,
    "halfway": halfway,
    "i1": lambda rng, shape: rng.integers(-128, 128, shape).astype("i1"),
    "u1": lambda rng, shape: rng.choice([0, 1, 254, 255], shape).astype("u1"),
    "far": lambda rng, shape: rng.normal(size=shape) * rng.uniform(1, 10, shape[1]) + 3000,
    "far_and_spoilt": lambda rng, shape: spoilt(rng, shape) + rng.choice([-1e4, 1e4], shape[1]),
    "two_places": lambda rng, shape: rng.normal(size=shape) + rng.choice([0, 1e4], (shape[0], 1)),
    "lattice": lambda rng, shape: rng.integers(0, 6, shape) / 10,
}
