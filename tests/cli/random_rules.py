"""Random rules, each with a Python function that evaluates it in Python's own unbounded numbers."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass

TIGHTEST = 12


def wrap(number):
    return (int(number) + 2**63) % 2**64 - 2**63


def quotient(x, y):
    return 0 if y == 0 else abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)


def float_quotient(x, y):
    if y != 0:
        return x / y
    return math.nan if x == 0 or math.isnan(x) else math.copysign(math.inf, x) * math.copysign(1, y)


# The precedence, the meaning for integers, and for floats if it has one.
BINARY = {
    "||": (1, lambda x, y: bool(x or y), lambda x, y: bool(x or y)),
    "&&": (2, lambda x, y: bool(x and y), lambda x, y: bool(x and y)),
    "|": (3, operator.or_, None),
    "^": (4, operator.xor, None),
    "&": (5, operator.and_, None),
    "==": (6, operator.eq, operator.eq),
    "!=": (6, operator.ne, operator.ne),
    "<": (7, operator.lt, operator.lt),
    "<=": (7, operator.le, operator.le),
    ">": (7, operator.gt, operator.gt),
    ">=": (7, operator.ge, operator.ge),
    "<<": (8, lambda x, y: x << y % 64, None),
    ">>": (8, lambda x, y: x >> y % 64, None),
    "+": (9, operator.add, operator.add),
    "-": (9, operator.sub, operator.sub),
    "*": (10, operator.mul, operator.mul),
    "/": (10, quotient, float_quotient),
    "%": (10, lambda x, y: 0 if y == 0 else x - quotient(x, y) * y, None),
}
CONSTANTS = [
    0,
    1,
    2,
    3,
    7,
    31,
    32,
    63,
    64,
    255,
    2**31 - 1,
    2**31,
    2**32,
    2**63 - 1,
    2**63,
    2**64 - 1,
]


@dataclass
class Term:
    text: str
    value: Callable  # of the pair: a dict with a, b, i and j
    is_float: bool = False
    precedence: int = TIGHTEST

    def at_least(self, precedence):
        return self.text if self.precedence >= precedence else f"({self.text})"


def combine(symbol, x, y):
    precedence, for_integers, for_floats = BINARY[symbol]
    in_floats = x.is_float or y.is_float
    gives_float = in_floats and precedence >= 9

    def value(pair):
        left, right = x.value(pair), y.value(pair)
        result = for_floats(float(left), float(right)) if in_floats else for_integers(left, right)
        return result if gives_float else wrap(result)

    text = f"{x.at_least(precedence)} {symbol} {y.at_least(precedence + 1)}"
    return Term(text, value, gives_float, precedence)


class RuleMaker:
    def __init__(self, random, a, b):
        self.random = random  # a random.Random
        self.operands = {"a": a, "b": b}
        self.lines = []

    def leaf(self, sides, floats):
        side = self.random.choice(sides)
        data, kind = self.operands[side], self.random.random()
        if kind < 0.65 and (floats or data.dtype.kind != "f"):
            col, is_float = self.random.randrange(data.shape[1]), data.dtype.kind == "f"
            convert = float if is_float else wrap
            return Term(f"{side}[{col}]", lambda pair: convert(pair[side][col]), is_float)
        if kind < 0.75:
            name = {"a": "i", "b": "j"}[side]
            return Term(name, lambda pair: pair[name])
        if kind < 0.8 and floats:
            real = self.random.choice([0.0, 0.1, 2.5, 1e300])
            return Term(repr(real), lambda _: real, True)
        whole = self.random.choice(CONSTANTS[: self.random.choice([5, 99])])
        form = self.random.choice(["{}", "{:#x}", "0{:o}", "{}ull"])
        return Term(form.format(whole), lambda _: wrap(whole))

    def function(self, x, y):
        name = self.random.choice(
            ["-", "!", "abs", "min", "max", *["~", "popcount"] * (not x.is_float)]
        )
        if name in ("min", "max"):
            in_floats = x.is_float or y.is_float

            def value(pair):
                left, right = (float(t.value(pair)) if in_floats else t.value(pair) for t in (x, y))
                if math.isnan(left) or math.isnan(right):
                    return math.nan
                return {"min": min, "max": max}[name](right, left)

            return Term(f"{name}({x.text}, {y.text})", value, in_floats)
        meanings = {"-": operator.neg, "!": operator.not_, "~": operator.invert, "abs": abs}
        meaning = meanings.get(name, lambda whole: (whole % 2**64).bit_count())
        is_float = x.is_float and name != "!"
        text = f"{name} {x.at_least(11)}" if len(name) == 1 else f"{name}({x.text})"
        convert = float if is_float else wrap
        return Term(text, lambda pair: convert(meaning(x.value(pair))), is_float, 11)

    def choice(self, test, yes, no):
        is_float = yes.is_float or no.is_float
        convert = float if is_float else int
        text = f"{test.at_least(1)} ? {yes.text} : {no.text}"
        return Term(
            text, lambda pair: convert((yes if test.value(pair) else no).value(pair)), is_float, 0
        )

    def lookup(self, keys):
        """Gives the lookup, and the table's default. Some tables are too sparse for a grid."""
        pool = [-1, 0, 1, 2, 3, *self.random.choice([[], [2**40, -(2**63)]])]
        entries = {
            tuple(self.random.choice(pool) for _ in keys): self.random.randrange(-3, 9)
            for _ in range(self.random.choice([0, 3, 6, 30]))
        }
        name, default = f"t{len(self.lines)}", self.random.choice([0, -9, 2**40])
        rows = [f"  {' '.join(map(str, key))} -> {value}" for key, value in entries.items()]
        self.lines += [f"table {name} default {default}", *rows, "end"]
        text = f"{name}({', '.join(key.text for key in keys)})"
        term = Term(text, lambda pair: entries.get(tuple(key.value(pair) for key in keys), default))
        return term, default

    def term(self, depth, sides="ab", floats=True):
        if depth == 0:
            return self.leaf(sides, floats)
        kind = self.random.random()
        if kind < 0.6:
            symbol = self.random.choice(list(BINARY))
            floats &= BINARY[symbol][2] is not None
            return combine(
                symbol, *(self.term(self.random.randrange(depth), sides, floats) for _ in "xy")
            )
        if kind < 0.68:
            return self.lookup(
                [self.term(depth - 1, sides, False) for _ in range(self.random.randint(1, 2))]
            )[0]
        parts = [self.term(depth - 1, sides, floats) for _ in range(3)]
        if kind < 0.85:
            return self.function(*parts[:2])
        if kind < 0.93:
            return self.choice(*parts)
        name = f"v{len(self.lines)}"
        self.lines.append(f"let {name} = {parts[0].text}")
        return Term(name, parts[0].value, parts[0].is_float)

    def condition(self):
        kind = self.random.random()
        if kind < 0.4:
            sides = self.random.sample("ab", 2)
            return combine("==", *(self.term(self.random.randrange(3), side) for side in sides))
        if kind < 0.6:
            sides = self.random.choice(["ab", "ba", "aba"])
            found, default = self.lookup(
                [self.term(self.random.randrange(2), side, False) for side in sides]
            )
            return combine("!=", found, Term(str(default), lambda _: default, precedence=11))
        return self.term(3)

    def rule(self):
        """Gives the text, the conditions, and the emitted terms: all floats, or all integers."""
        conditions = [self.condition() for _ in range(self.random.randint(1, 2))]
        emitted = [self.term(3, floats=self.random.random() < 0.5) for _ in range(12)]
        in_floats = self.random.random() < 0.3
        emitted = [term for term in emitted if term.is_float == in_floats]
        self.lines += [f"keep {term.text}" for term in conditions]
        self.lines += [f"emit {term.text}" for term in emitted]
        return "\n".join(self.lines), conditions, emitted
