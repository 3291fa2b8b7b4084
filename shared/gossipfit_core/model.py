"""A compiled formula: plain data that turns a time and some named values into a sample's y and H.

The host compiles formulas to this form. Boards, messages and recordings hold only the compiled form,
so no text that arrives from elsewhere is ever evaluated.
"""

import hashlib
import math
import struct

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

DAY = 86400
MAX_RESPONSES = 16
MAX_TERMS = 64
MAX_FACTORS = 8
MAX_HARMONIC = 48
MAX_NAME = 256


def finite(value: "Any") -> "float | None":
    """The value as a float, or None if it is missing, not a number, infinite or NaN."""
    if value is None or isinstance(value, (str, bytes)):
        return None
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def is_integer(value: "Any") -> bool:
    """Whether a value read from JSON is a whole number, which true and false are not."""
    return isinstance(value, int) and not isinstance(value, bool)


class Model:
    """The responses and the terms that each of them is regressed on.

    Every response has its own coefficient for every term; the coefficient vector is response-major.
    A term is a product of factors: ["column", name], ["cos", n] and ["sin", n] for harmonic n of the
    time of day, and ["trend"] for days since the origin. The empty product is the intercept.

    Raises ValueError, in words, if `plain` is not such a description.
    """

    def __init__(self, plain: "Any") -> None:
        if not isinstance(plain, dict):
            raise ValueError("a model is an object with responses and terms")
        self.responses = _names(_items(plain.get("responses"), "responses", MAX_RESPONSES), "response")
        terms = [_term(term) for term in _items(plain.get("terms"), "terms", MAX_TERMS)]
        self.term_names = _names([term["name"] for term in terms], "term")
        self._products = [term["factors"] for term in terms]
        self._utc_offset = _seconds(plain, "utc_offset", DAY)
        self._origin = _seconds(plain, "origin", 1 << 40)
        self.plain = {
            "responses": self.responses,
            "terms": terms,
            "utc_offset": self._utc_offset,
            "origin": self._origin,
        }
        factors = [factor for product in self._products for factor in product]
        self.columns = sorted({factor[1] for factor in factors if factor[0] == "column"})
        self.timed = any(factor[0] != "column" for factor in factors)
        self.channels = len(self.responses)
        self.coefs = self.channels * len(terms)
        self.id = self._fingerprint({factor[0] for factor in factors})

    def row(self, time: int, values: "dict[str, Any]") -> "list[float] | None":
        """The value of each term at a Unix time, or None if a regressor is missing."""
        row = []
        for product in self._products:
            result = 1.0
            for factor in product:
                value = self._factor(factor, time, values)
                if value is None:
                    return None
                result *= value
            if not math.isfinite(result):
                return None
            row.append(result)
        return row

    def sample(self, time: int, values: "dict[str, Any]") -> "tuple[list[float | None], list[list[float]]] | None":
        """y (p values, None where missing) and H (p rows of d), or None if the values say nothing about the model."""
        y = [finite(values.get(name)) for name in self.responses]
        row = self.row(time, values)
        if row is None or all(value is None for value in y):
            return None
        zeros = [0.0] * len(row)
        return y, [zeros * i + row + zeros * (self.channels - 1 - i) for i in range(self.channels)]

    def named(self, vector: "Any") -> "dict[str, dict[str, float | None]]":
        """A vector of d numbers as {response: {term: value}}, with None for a value that is not finite."""
        width = len(self.term_names)
        return {
            response: {term: finite(vector[i * width + j]) for j, term in enumerate(self.term_names)}
            for i, response in enumerate(self.responses)
        }

    def _factor(self, factor: "list[Any]", time: int, values: "dict[str, Any]") -> "float | None":
        # Times are reduced as integers first: float32 holds a Unix time only to the nearest 128 s.
        kind = factor[0]
        if kind == "column":
            return finite(values.get(factor[1]))
        if kind == "trend":
            return (time - self._origin) / DAY
        angle = 2 * math.pi * (((time + self._utc_offset) % DAY * factor[1]) % DAY / DAY)
        return math.cos(angle) if kind == "cos" else math.sin(angle)

    def _fingerprint(self, kinds: "set[str]") -> int:
        """32 bits that differ when coefficients mean something else. JSON text would vary between runtimes."""
        offset = self._utc_offset if "cos" in kinds or "sin" in kinds else 0
        parts: list[Any] = [offset, self._origin if "trend" in kinds else 0, self.channels]
        parts += self.responses
        for name, product in zip(self.term_names, self._products):
            parts += [name, len(product)] + [part for factor in product for part in factor]
        digest = hashlib.sha256()
        for part in parts:
            data = str(part).encode()
            digest.update(struct.pack("<H", len(data)) + data)
        return struct.unpack("<I", digest.digest()[:4])[0]


def _items(value: "Any", what: str, limit: int) -> "list[Any]":
    if not isinstance(value, (list, tuple)) or not value:
        raise ValueError("a model needs a list of " + what)
    if len(value) > limit:
        raise ValueError("a model has at most %d %s, and this one has %d" % (limit, what, len(value)))
    return list(value)


def _is_name(name: "Any") -> bool:
    return isinstance(name, str) and 0 < len(name) <= MAX_NAME


def _names(names: "list[Any]", what: str) -> "list[str]":
    for i, name in enumerate(names):
        if not _is_name(name):
            raise ValueError("a %s's name is text of 1 to %d characters" % (what, MAX_NAME))
        if name in names[:i]:
            raise ValueError("the %s %s appears twice" % (what, name))
    return names


def _term(term: "Any") -> "dict[str, Any]":
    factors = term.get("factors") if isinstance(term, dict) else None
    if not isinstance(factors, (list, tuple)) or len(factors) > MAX_FACTORS:
        raise ValueError("a term has a name and a list of at most %d factors" % MAX_FACTORS)
    for factor in factors:
        if not _is_factor(factor):
            raise ValueError(
                "the term %s has a factor that is not a column, the trend or a daily harmonic from 1 to %d"
                % (term.get("name"), MAX_HARMONIC)
            )
    return {"name": term.get("name"), "factors": [list(factor) for factor in factors]}


def _is_factor(factor: "Any") -> bool:
    if not isinstance(factor, (list, tuple)):
        return False
    if len(factor) != 2:
        return list(factor) == ["trend"]
    kind, argument = factor
    if kind == "column":
        return _is_name(argument)
    return kind in ("cos", "sin") and is_integer(argument) and 1 <= argument <= MAX_HARMONIC


def _seconds(plain: "dict[str, Any]", key: str, limit: int) -> int:
    value = plain.get(key, 0)
    if not is_integer(value) or abs(value) > limit:
        raise ValueError("a model's %s is a whole number of seconds, at most %d either way" % (key, limit))
    return value
