"""Exact arithmetic on fractions. An expression is parsed and never run, and its work is bounded."""

import ast
import math
import operator
import warnings
from collections.abc import Callable
from datetime import date
from decimal import Decimal, localcontext
from fractions import Fraction
from functools import reduce

_LONGEST_EXPRESSION = 20_000
_MOST_DIGITS = 200
_TOO_LARGE = f"a number may have at most {_MOST_DIGITS} digits"
_GRAMMAR = "use only numbers, + - * / // % **, brackets, sum, min, max, abs, floor, ceil, round and days"

_Operator = Callable[[Fraction, Fraction], Fraction | int]


def calculate(expression: str) -> str:
    """Return the value as a decimal, or as a fraction if its decimal has no end. Raises ValueError for a mistake."""
    if len(expression) > _LONGEST_EXPRESSION:
        raise ValueError(f"an expression may have at most {_LONGEST_EXPRESSION} characters")
    source = " ".join(expression.split())
    if not source.isascii():
        raise ValueError(_GRAMMAR)
    try:
        with warnings.catch_warnings(action="ignore"):  # the parser's own remarks would reach the terminal
            tree = ast.parse(source, mode="eval")
        return _written(_value(tree.body, source))
    except SyntaxError as error:
        raise ValueError(f"{error.msg}; {_GRAMMAR}") from None
    except (RecursionError, MemoryError):
        raise ValueError("the expression is nested too deeply; for many terms, use sum(a, b, ...)") from None
    except ZeroDivisionError:
        raise ValueError("division by zero") from None
    except ArithmeticError:
        raise ValueError(_TOO_LARGE) from None


def _value(node: ast.expr, source: str) -> Fraction:
    match node:
        case ast.Constant(value=int(whole)) if not isinstance(whole, bool):
            return _bounded(whole)
        case ast.Constant(value=float()):  # read from its digits, since the float is already rounded
            number = Decimal(source[node.col_offset : node.end_col_offset])
            if abs(number.adjusted()) > _MOST_DIGITS:
                raise ValueError(_TOO_LARGE)
            return _bounded(Fraction(number))
        case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign):
            return _value(node.operand, source) * (-1 if isinstance(sign, ast.USub) else 1)
        case ast.BinOp(op=symbol) if type(symbol) in _OPERATORS:
            return _bounded(_OPERATORS[type(symbol)](_value(node.left, source), _value(node.right, source)))
        case ast.Call(ast.Name("days"), [ast.Constant(str(first)), ast.Constant(str(last))], []):
            return Fraction((date.fromisoformat(last) - date.fromisoformat(first)).days)
        case ast.Call(ast.Name(name), [ast.List(terms) | ast.Tuple(terms)], []) | ast.Call(ast.Name(name), terms, []):
            return _bounded(_call(name, [_value(term, source) for term in terms]))
        case ast.Tuple():
            raise ValueError("give one expression, and write numbers without commas")
    raise ValueError(_GRAMMAR)


def _call(name: str, terms: list[Fraction]) -> Fraction | int:
    match name, terms:
        case "sum", _:
            return reduce(lambda total, term: _bounded(total + term), terms, Fraction(0))
        case "min" | "max", [_, *_]:
            return min(terms) if name == "min" else max(terms)
        case "abs", [number]:
            return abs(number)
        case "floor" | "ceil", [number]:
            return math.floor(number) if name == "floor" else math.ceil(number)
        case "round", [number] | [number, _]:
            scale = _power(Fraction(10), terms[1]) if terms[1:] else Fraction(1)
            return math.floor(abs(number) * scale + Fraction(1, 2)) / scale * (-1 if number < 0 else 1)
    raise ValueError(f"there is no function {name[:40]!r} of {len(terms)} numbers; {_GRAMMAR}")


def _power(base: Fraction, exponent: Fraction) -> Fraction:
    if exponent.denominator != 1:
        raise ValueError("an exponent must be a whole number, or the result would not be exact")
    if abs(exponent) > _MOST_DIGITS * 4:
        raise ValueError(_TOO_LARGE)
    return base**exponent.numerator


_OPERATORS: dict[type[ast.operator], _Operator] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
}


def _bounded(number: Fraction | int) -> Fraction:
    if max(abs(number.numerator), number.denominator) >= 10**_MOST_DIGITS:
        raise ValueError(_TOO_LARGE)
    return Fraction(number)


def _written(number: Fraction) -> str:
    with localcontext(prec=_MOST_DIGITS * 5):  # enough for every decimal that ends
        decimal = Decimal(number.numerator) / number.denominator
        return f"{decimal:f}" if Fraction(decimal) == number else f"{number}, which is about {decimal:.20g}"
