"""Real sentence embeddings: the prose in the source of the installed Python packages."""

import importlib
import os
import re
import sysconfig
from pathlib import Path

import numpy as np
from harness import Matrix

MODEL = os.environ.get("ROWBLOCK_BENCH_MODEL", "sentence-transformers/all-MiniLM-L6-v2")
PROSE = re.compile(rb"(?m)^[ #]*([A-Za-z]+(?:[,.]? [A-Za-z'-]+){4,}\.?)$")


def embeddings(most: int) -> Matrix:
    """Of distinct lines, in a random order."""
    lines: set[bytes] = set()
    for path in Path(sysconfig.get_path("purelib")).rglob("*.py"):
        lines.update(PROSE.findall(path.read_bytes()))
    prose = sorted(line.decode() for line in lines)
    chosen = [prose[at] for at in np.random.default_rng(0).permutation(len(prose))[:most]]
    model = importlib.import_module("sentence_transformers").SentenceTransformer(MODEL)
    return np.asarray(model.float().encode(chosen, batch_size=2048))
