"""Matrix products, kinship, distances, neighbours, correlations and PCA, on GPUs or CPUs."""

from typing import TYPE_CHECKING

from ._call import Error, Options, Stopped
from ._corr import corr
from ._functions import kinship, matmul, outer
from ._genotypes import GenotypeOptions
from ._pairwise import PairwiseOptions, cdist, clusters, histogram, join, knn, pdist, within
from ._pca import Components, pca

if TYPE_CHECKING:
    from ._transformer import KNeighborsTransformer as KNeighborsTransformer

__all__ = [
    "Components",
    "Error",
    "GenotypeOptions",
    "Options",
    "PairwiseOptions",
    "Stopped",
    "cdist",
    "clusters",
    "corr",
    "histogram",
    "join",
    "kinship",
    "knn",
    "matmul",
    "outer",
    "pca",
    "pdist",
    "within",
]


def __getattr__(name: str) -> object:
    """These two would load scikit-learn and the C library, so they wait until they are used."""
    if name == "KNeighborsTransformer":
        from ._transformer import KNeighborsTransformer

        return KNeighborsTransformer
    if name == "__version__":
        from ._native import library

        return library().rb_version().decode()
    raise AttributeError(f"module 'rowblock' has no attribute {name!r}")
