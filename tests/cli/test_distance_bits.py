"""Distances keep their bits from release to release, so that users can compare results exactly.

Run this file with ROWBLOCK_BUILD set to a release's build, and it prints that release's digests."""

import hashlib
import json
import tempfile
from pathlib import Path

import pytest
from distances import ANY_DATA, options_for
from program import Program

PINNED = Path(__file__).parents[1] / "releases" / "distance_bits.json"
DATA = {"f32": "f32", "f64": "f64", "bytes": "u8:0..5"}
CASES = [(metric, kind) for metric in ANY_DATA for kind in DATA]
CASES += [("bits", "bytes"), ("haversine", "f32"), ("haversine", "f64")]


def digest(rb, metric, kind, *options):
    cols = 2 if metric == "haversine" else 301
    rb.run("gen", "in.h5", f"A=70x{cols}:{DATA[kind]}", f"B=45x{cols}:{DATA[kind]}", "--force")
    result = rb.compute("pairwise", "in.h5:A", "in.h5:B", *options_for(metric), *options)
    return hashlib.sha256(result.values.tobytes()).hexdigest()[:16]


@pytest.mark.parametrize(("metric", "kind"), CASES)
def test_distances_have_the_bits_that_they_had(cpu, metric, kind):
    want = json.loads(PINNED.read_text())[f"{metric} {kind}"]
    assert digest(cpu, metric, kind) == want
    assert digest(cpu, metric, kind, "--memory", "200K") == want


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        program = Program(Path(folder), "cpu")
        print(json.dumps({" ".join(case): digest(program, *case) for case in CASES}, indent=0))
