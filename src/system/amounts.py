"""Numbers in the user's units, and probabilities, as text."""

import math

DIGITS = 4


def amount_form(size: float, sign: str = "") -> str:
    """A format that gives numbers of about this size four digits, and an exponent only where it must."""
    power = math.floor(math.log10(abs(size))) if size and math.isfinite(size) else 0
    return f"{{:{sign},.{max(DIGITS - 1 - power, 0)}f}}" if -6 <= power < 15 else f"{{:{sign}.{DIGITS}g}}"


def amount(number: float) -> str:
    """Such as 51,441 or 0.4643 or 12. A missing number is blank."""
    text = "" if math.isnan(number) else amount_form(number).format(number)
    return text.rstrip("0").rstrip(".") if "." in text and "e" not in text else text


def chance(probability: float) -> str:
    """A probability in percent. A small one keeps its digits, since a rare class's threshold may be small too."""
    if not 1e-5 <= probability <= 0.999:
        return ">99.9%" if probability > 0.5 else "<0.001%"
    return f"{probability:.1%}" if probability >= 0.01 else f"{100 * probability:.2g}%"
