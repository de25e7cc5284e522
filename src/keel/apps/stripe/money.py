"""Stripe counts in a currency's smallest unit; Keel counts in the major one."""

from decimal import Decimal

# ISK and UGX have no minor unit either, but Stripe still sends them multiplied by 100.
ZERO_DECIMAL = frozenset(
    {"BIF", "CLP", "DJF", "GNF", "JPY", "KMF", "KRW", "MGA", "PYG", "RWF", "VND", "VUV", "XAF", "XOF", "XPF"}
)
THREE_DECIMAL = frozenset({"BHD", "JOD", "KWD", "OMR", "TND"})


def to_major(amount: Decimal | int, currency: str) -> float:
    places = _places(currency)
    return float(round(Decimal(amount).scaleb(-places), max(places, 2)))


def to_minor(amount: float, currency: str) -> int:
    return round(Decimal(str(amount)).scaleb(_places(currency)))


def _places(currency: str) -> int:
    code = currency.upper()
    return 0 if code in ZERO_DECIMAL else 3 if code in THREE_DECIMAL else 2
