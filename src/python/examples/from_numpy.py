"""Finds the near-duplicates that were planted among random vectors."""

import numpy as np

import rowblock

rng = np.random.default_rng(0)
x = rng.normal(size=(2000, 64)).astype("float32")
x[-3:] = x[:3] + 1e-3 * rng.normal(size=(3, 64))

pairs, distance = rowblock.within(x, radius=1e-4, metric="cosine")
assert pairs.tolist() == [[0, 1997], [1, 1998], [2, 1999]]
print(pairs, distance)
