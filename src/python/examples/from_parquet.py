"""Searches a Parquet file of embeddings, which is read in batches."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import rowblock

x = np.random.default_rng(0).normal(size=(5000, 32)).astype("float32")
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder) / "embeddings.parquet"
    pd.DataFrame({"embedding": list(x)}, [f"doc{i}" for i in range(len(x))]).to_parquet(path)
    distance, index = rowblock.knn(x[:4], path, k=3)

assert index[:, 0].tolist() == [0, 1, 2, 3]
print(index, distance)
