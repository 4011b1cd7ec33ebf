import pytest

from arms.harnesses.agent.calculator import calculate


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("0.1 + 0.2", "0.3"),
        ("12345678901234567890.12 * 100", "1234567890123456789012"),
        (" (1 +\n 2) * -3 ** 2", "-27"),
        ("1 / 3 * 3", "1"),
        ("2 / 3", "2/3, which is about 0.66666666666666666667"),
        ("7 // 2 + 7 % 2 + 2 ** -2 + 1e3", "1004.25"),
        ("round(2.675, 2)", "2.68"),
        ("round(-2.5)", "-3"),
        ("round(1250, -2)", "1300"),
        ("max(1, 5) - min([2, 3]) + abs(-1) + floor(1.9) + ceil(1.1)", "7"),
        ("days('2028-02-01', '2028-03-01')", "29"),
        pytest.param(f"sum([{'19.99, ' * 2000}])", "39980", id="a long list"),
        pytest.param("+".join(["19.99"] * 300), "5997", id="a long chain"),
    ],
)
def test_it_is_exact(expression, value):
    assert calculate(expression) == value


@pytest.mark.parametrize(
    ("expression", "says"),
    [
        ("", "use only"),
        ("2 ^ 3", "use only"),
        ("True + 1", "use only"),
        ("'a' * 9", "use only"),
        ("(1).real", "use only"),
        ("2 \N{MULTIPLICATION SIGN} 3", "use only"),
        ("print(1)", "no function 'print'"),
        ("max()", "no function 'max' of 0"),
        ("1,234 + 5", "without commas"),
        ("days('March', '2028-03-01')", "March"),
        ("0 ** -1", "division by zero"),
        ("2 ** 0.5", "whole number"),
        ("9 ** 9 ** 9", "200 digits"),
        ("(10 ** 150) ** 700", "200 digits"),
        ("1e999999999", "200 digits"),
        ("1e99999999999999999999", "200 digits"),
        ("round(1, 10 ** 9)", "200 digits"),
        pytest.param("-" * 15_000 + "1", "too deeply", id="deep"),
        pytest.param("1+" * 9_000 + "1", "too deeply", id="an endless chain"),
        pytest.param("1" * 30_000, "20000 characters", id="long"),
    ],
)
def test_it_refuses_what_is_not_arithmetic_or_has_no_bound(expression, says):
    with pytest.raises(ValueError, match=says):
        calculate(expression)
