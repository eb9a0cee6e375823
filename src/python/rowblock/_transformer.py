"""The graph of nearest neighbours, for scikit-learn and the programs that take its transformers."""

import numbers
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ._pairwise import knn

SCIPY_NAMES = {"manhattan": "cityblock", "l1": "cityblock", "l2": "euclidean"}
FLOATS = [np.float64, np.float32]


class KNeighborsTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Gives the graph that scikit-learn's class of this name gives, for dense data. As there, a row
    has n_neighbors + 1 entries under mode="distance", since a sample is its own neighbour."""

    n_samples_fit_: int
    _fit_X: Any

    def __init__(
        self,
        *,
        mode: str = "distance",
        n_neighbors: int = 5,
        metric: str = "minkowski",
        p: float = 2,
        backend: str = "auto",
        memory: int | str = 0,
    ) -> None:
        self.mode = mode
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.p = p
        self.backend = backend
        self.memory = memory

    def fit(self, X: Any, y: object = None) -> "KNeighborsTransformer":
        if self.mode not in ("distance", "connectivity"):
            raise ValueError(f"mode is 'distance' or 'connectivity', not {self.mode!r}")
        if not isinstance(self.n_neighbors, numbers.Integral) or self.n_neighbors < 1:
            raise ValueError(f"n_neighbors is a whole number above 0, not {self.n_neighbors!r}")
        self._fit_X = validate_data(self, X, dtype=FLOATS)
        self.n_samples_fit_ = self._n_features_out = len(self._fit_X)
        return self

    def transform(self, X: Any) -> csr_matrix:
        check_is_fitted(self)
        queries = validate_data(self, X, dtype=FLOATS, reset=False)
        k = self.n_neighbors + (self.mode == "distance")
        if k > self.n_samples_fit_:
            raise ValueError(f"a row needs {k} neighbours, but n_samples = {self.n_samples_fit_}")
        distance, index = knn(
            queries,
            self._fit_X,
            k,
            SCIPY_NAMES.get(self.metric, self.metric),
            p=self.p if self.metric == "minkowski" else None,
            backend=self.backend,
            memory=self.memory,
        )
        if (index < 0).any() or np.isnan(distance).any():
            raise ValueError(f"some rows have no {self.metric} distance, as one of zeros has none")
        values = distance.astype(float) if self.mode == "distance" else np.ones(index.shape)
        starts = np.arange(0, index.size + 1, k)
        return csr_matrix((values.ravel(), index.ravel(), starts), (len(index), len(self._fit_X)))
