"""A mistake in a rule is shown with its file, line and column, and a caret."""

import numpy as np
import pytest

# The caret goes where the @ is.
MISTAKES = {
    "keep a[0] @= b[0]": "did you mean ==?",
    "keep a[0] @and b[0]": "did you mean &&?",
    "keep a[@3] == 1": "a has 3 columns",
    "keep b[@-1] == 1": "b has 2 columns",
    "keep a[@i] == 1": "constant integer",
    "keep a[0@:2]": "can only be emitted",
    "emit a[0:@4]": "out of range",
    "emit @a[2:2]": "no columns",
    "keep (a[0] == 1@": "expected ')', but the line ends",
    "keep a[0] +@  # why\nkeep 1": "expected a value",
    "let type = 1\n\nkeep @typ": "did you mean type?",
    "let x = @x": "unknown name 'x'",
    "let x = 1\nlet @x = 2": "has a meaning already",
    "let @min = 2": "has a meaning already",
    "keep b[0] @& 1": "& takes integers",
    "keep 1.5 @% a[0]": "% takes integers",
    "keep @~b[0]": "~ takes integers",
    "keep @popcount(b[0])": "popcount takes integers",
    "keep @min(1)": "takes 2 arguments, not 1",
    "keep @09": "octal",
    "keep @1e": "not a number",
    "keep @18446744073709551616": "64 bits",
    "keep @'ab'": "one ASCII character",
    "keep a[0] @≤ 1": "ASCII",
    'keep 1 @"; system("x");': "no meaning",
    "keep\t1 @\x1b[2J": "0x1b",
    "keep 1@\x01": "0x01",
    "@kep 1": "table, let, keep or emit",
    "@let x = 1": "no keep line",
    "@": "expected table",
    "@table t\n 1 -> 2": "no 'end'",
    "table t\n 1 2 -> 2\n @1 -> 3\nend": "the first has 2",
    "table t\n @1.5 -> 2\nend": "must be an integer",
    "table t\n 2 -> 1\n 1 -> 2\n @0x2 -> 1\nend": "same keys",
    "table t\n 1 -> 2\nend\nkeep @t(1, 2)": "takes 1 argument",
    "table t\n 1 -> 2\nend\nkeep @t(b[0])": "is a float",
}
LIMITS = {
    "nest at most 200": "keep " + "(" * 10**6,
    "nest at most 200 ": "keep " + "-" * 10**6,
    "at most 8192 terms": "keep 1" + " + a[0]" * 10**6,
    "at most 4096 values": "emit a[:]\n" * 2000,
    "at most 256 tables": "".join(f"table t{n}\nend\n" for n in range(300)),
    "at most 16 keys": "table t\n" + "1 " * 10**6,
    "at most 4194304 numbers": "table t\n" + "1 1 1 -> 1\n" * 1100000,
    "at most 63 characters": "let " + "x" * 10**6,
}


def complaint(cpu, *rule, ranks=1):
    operands = cpu.save(np.ones((2, 3), "u1")), cpu.save(np.ones((2, 2), "f4"))
    done = cpu.run("pairwise", *operands, *rule, "-o", "out.h5", status=2, ranks=ranks)
    assert done.stderr.count("rowblock: error") == 1
    assert not list(cpu.folder.glob("out.h5*"))
    return done.stderr[done.stderr.index("rowblock: error") :].split("\n")


@pytest.mark.parametrize(("marked", "words"), MISTAKES.items(), ids=range(len(MISTAKES)))
def test_a_mistake_shows_its_place(cpu, marked, words):
    (cpu.folder / "bad.rule").write_bytes(marked.replace("@", "").encode())
    before = marked[: marked.index("@")].split("\n")
    message, shown, caret, *_ = complaint(cpu, "--rule", "bad.rule")
    assert message.startswith(f"rowblock: error: bad.rule:{len(before)}:{len(before[-1]) + 1}: ")
    assert words in message
    assert shown.startswith("    " + before[-1].replace("\t", " "))
    assert shown.isprintable()
    assert caret == " " * (4 + len(before[-1])) + "^"


@pytest.mark.parametrize("words", LIMITS)
def test_the_limits_are_refused(cpu, words):
    (cpu.folder / "bad.rule").write_text(LIMITS[words])
    message, shown, caret, *_ = complaint(cpu, "--rule", "bad.rule")
    assert words in message
    assert len(caret) <= len(shown) < 150


def test_a_file_too_large_is_not_read(cpu):
    with (cpu.folder / "bad.rule").open("w") as file:
        file.truncate(2**40)
    assert "at most 64" in complaint(cpu, "--rule", "bad.rule")[0]


RULE = "# größer\nlet near = a[0] < b[0] # 1 €\n\nkeep near\n"


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252", "utf-16le"])
def test_a_rule_saved_in_any_way(cpu, encoding, ending):
    (cpu.folder / "a.rule").write_bytes(RULE.replace("\n", ending).encode(encoding))
    arguments = [np.array([[1], [2]]), np.array([[0], [2], [3]]), "--rule", "a.rule"]
    if encoding in {"cp1252", "utf-16le"}:
        message = cpu.refuse("pairwise", *arguments, "--count")
        assert "a.rule:1: " in message
        assert "--encoding" in message
        arguments += ["--encoding", encoding]
    assert cpu.count(*arguments) == 3


def test_where_is_one_expression(cpu):
    assert "--where:1:7: expected a value" in complaint(cpu, "--where", "a[0] <", ranks=3)[0]
    assert "--where:2:1" in complaint(cpu, "--where", "1\nemit 2")[0]
    assert "expected a value" in complaint(cpu, "--where", "")[0]


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ("--rule absent.rule -o out.h5", 1, "cannot open absent.rule"),
        ("--rule . -o out.h5", 1, "not a regular file"),
        ("--rule good.rule -o good.rule --force", 1, "would replace the rule"),
        ("--rule good.rule --count --report good.rule", 1, "would overwrite"),
        ("--rule good.rule --where 1 -o out.h5", 2, "choose one"),
        ("--where 1 --where 0 -o out.h5", 2, "&&"),
        ("--where 1 --metric cosine -o out.h5", 2, "--metric"),
        ("--top 1 --dtype u8 -o out.h5", 2, "f32|f64"),
    ],
)
def test_options_that_do_not_go_with_a_rule(cpu, options, status, words):
    (cpu.folder / "good.rule").write_text("keep 1")
    assert words in cpu.refuse("pairwise", np.ones((2, 2)), *options.split(), status=status)
