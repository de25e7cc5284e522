"""Amounts as people read them."""


def format_money(amount: float | None, currency: str = "USD") -> str:
    if amount is None:
        return "unknown"
    figure = f"{amount:,.0f}" if abs(amount) >= 1000 or amount == round(amount) else f"{amount:,.2f}"
    return f"${figure}" if currency == "USD" else f"{figure} {currency}"
