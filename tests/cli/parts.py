"""Parts of a result."""

import h5py
import numpy as np

# A hard limit, which the program cannot raise.
FEW_FILES = ["prlimit", "--nofile=100"]


def in_parts(rb, job, parts, name="p{}.h5"):
    names = [name.format(part) for part in range(parts)]
    for part, each in enumerate(names):
        rb.run(
            *job.split(), "--rows", f"{part}/{parts}", "-o", each, "--no-sync", "--backend", "cpu"
        )
    return names


def many_parts(rb, parts):
    """Of one row each, which count up from 0. They are written from docs/recovery.md, since that is
    far quicker than a run for each."""
    names = [f"p{part}.h5" for part in range(parts)]
    for row, name in enumerate(names):
        with h5py.File(rb.folder / name, "w") as file:
            file["V"] = np.arange(3.0)[None] + 3 * row
            file["row_names"] = [f"row {row}"]
            file.attrs.update(rowblock_format=1, command="rowblock matmul a.h5 b.h5")
            file.attrs.update(row_offset=row, row_count=1, whole_rows=parts, whole_job="0" * 16)
    return names
