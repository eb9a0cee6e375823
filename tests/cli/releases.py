"""Moves a folder of jobs to another path, as if they had run there.

A journal names each input by its real path, and an output holds digests of those lines. So a folder
that is only copied holds the work of other jobs. See "Formats" in docs/recovery.md."""


def fnv(data):
    digest = 0xCBF29CE484222325
    for byte in data:
        digest = (digest ^ byte) * 0x100000001B3 % 2**64
    return b"%016x" % digest


def digests(journal, output):
    """Of the job, and of the whole that it may be a part of. An input that is the output counts in
    neither."""
    facts = [line[4:] + b"\0" for line in journal.splitlines() if line.startswith(b"job ")]
    facts = [fact for fact in facts if not fact.startswith(output + b"\t")]
    whole = [fact for fact in facts if not fact.startswith(b"--rows\t")]
    return fnv(b"".join(facts)), fnv(b"".join(whole))


def resealed(journal):
    entries = [b""]
    for line in journal.splitlines(keepends=True):
        if line.startswith(b"end "):
            entries[-1] += b"end " + fnv(entries[-1]) + b"\n"
            entries.append(b"")
        else:
            entries[-1] += line
    return b"".join(entries)


def relocate(folder, old, new):
    """Changes the path `old` to `new` in the journals, and their digests in the HDF5 files."""
    old, new, renewed = f"{old}/".encode(), f"{new}/".encode(), {}
    for path in folder.glob("*.partial.journal"):
        name = path.name.removesuffix(".partial.journal").encode()
        before = path.read_bytes()
        assert resealed(before) == before
        after = resealed(before.replace(old, new))
        path.write_bytes(after)
        renewed.update(zip(digests(before, old + name), digests(after, new + name), strict=True))
    for path in [*folder.glob("*.partial"), *folder.glob("finished/*")]:
        content = path.read_bytes()
        for before, after in renewed.items():
            content = content.replace(before, after)
        path.write_bytes(content)
