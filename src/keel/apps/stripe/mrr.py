"""Monthly recurring revenue as Stripe defines it. Pure arithmetic on Stripe's JSON, in minor units."""

from dataclasses import dataclass
from decimal import Decimal
from itertools import groupby
from typing import Any

Json = dict[str, Any]

EARNING = frozenset({"active", "past_due"})
PERIODS_A_YEAR = {"day": 365, "week": 52, "month": 12, "year": 1}


class Unpriced(Exception):
    """Stripe's records do not say what this subscription earns. Unknown is safer than a guess."""


@dataclass
class Line:
    """What one item adds to each invoice that it appears on."""

    product: str
    amount: Decimal
    invoices_a_year: Decimal
    included_tax: Decimal


def monthly_revenue(subscription: Json, customer_discount: Json | None, now: float) -> Decimal:
    """Expects every item, with tiers, currency options, discounts and their coupons filled in."""
    if subscription["status"] not in EARNING:
        return Decimal(0)
    currency = subscription["currency"]
    lines = []
    for item in subscription["items"]["data"]:
        if _earns(item, now):
            line = _line(item, subscription)
            _discount([line], item["discounts"], currency, now)
            lines.append(line)
    # A subscription's own discounts replace the customer's.
    discounts = subscription["discounts"] or ([customer_discount] if customer_discount else [])
    _discount(lines, discounts, currency, now)
    return sum((line.amount / (1 + line.included_tax) * line.invoices_a_year for line in lines), Decimal(0)) / 12


def _earns(item: Json, now: float) -> bool:
    trial = item.get("current_trial")
    return item["price"]["recurring"]["usage_type"] != "metered" and not (trial and trial["end_date"] > now)


def _line(item: Json, subscription: Json) -> Line:
    price = item["price"]
    terms = _in_currency(price, subscription["currency"])
    quantity = 1 if item.get("quantity") is None else item["quantity"]
    if transform := price.get("transform_quantity"):
        packages, remainder = divmod(quantity, transform["divide_by"])
        quantity = packages + (1 if remainder and transform["round"] == "up" else 0)
    if price["billing_scheme"] == "tiered":
        amount = _tiered(terms.get("tiers") or [], price["tiers_mode"], quantity)
    else:
        amount = _amount(terms, "unit_amount") * quantity
    recurring = price["recurring"]
    invoices_a_year = Decimal(PERIODS_A_YEAR[recurring["interval"]]) / recurring["interval_count"]
    return Line(price["product"], amount, invoices_a_year, _included_tax(item, terms, subscription))


def _in_currency(priced: Json, currency: str) -> Json:
    """The amounts of a price or coupon that apply in the subscription's currency."""
    if priced["currency"] == currency:
        return priced
    option: Json | None = (priced.get("currency_options") or {}).get(currency)
    if option is None:
        raise Unpriced(f"{priced['id']} has no amount in {currency.upper()}")
    return option


def _amount(terms: Json, name: str) -> Decimal:
    return Decimal(terms.get(f"{name}_decimal") or terms.get(name) or 0)


def _tiered(tiers: list[Json], mode: str, quantity: int) -> Decimal:
    lower_bands, priced = Decimal(0), 0
    for tier in tiers:
        unit, flat = _amount(tier, "unit_amount"), _amount(tier, "flat_amount")
        if tier["up_to"] is None or quantity <= tier["up_to"]:
            return flat + (unit * quantity if mode == "volume" else lower_bands + unit * (quantity - priced))
        lower_bands += flat + unit * (tier["up_to"] - priced)
        priced = tier["up_to"]
    raise Unpriced(f"no tier covers a quantity of {quantity}")


def _included_tax(item: Json, terms: Json, subscription: Json) -> Decimal:
    """The rate of tax that is inside the price, and so is not revenue."""
    if rates := item.get("tax_rates") or subscription.get("default_tax_rates"):
        return sum((Decimal(str(rate["percentage"])) for rate in rates if rate["inclusive"]), Decimal(0)) / 100
    if terms.get("tax_behavior") != "inclusive":
        return Decimal(0)
    # Stripe Tax works the rate out for each invoice, so the latest one is the only place that shows it.
    invoice = subscription.get("latest_invoice") or {}
    taxes = [tax for tax in invoice.get("total_taxes") or [] if tax["tax_behavior"] == "inclusive"]
    return sum((Decimal(tax["amount"]) / tax["taxable_amount"] for tax in taxes if tax["taxable_amount"]), Decimal(0))


def _discount(lines: list[Line], discounts: list[Json], currency: str, now: float) -> None:
    for discount in discounts:
        if discount.get("end") and discount["end"] <= now:
            continue
        coupon = discount["source"]["coupon"]
        if not isinstance(coupon, dict):
            raise Unpriced(f"the coupon behind discount {discount['id']} was deleted")
        if coupon["duration"] == "once":
            continue
        products = (coupon.get("applies_to") or {}).get("products")
        covered = [line for line in lines if not products or line.product in products]
        if coupon.get("percent_off") is None:
            _take_off(covered, Decimal(_in_currency(coupon, currency)["amount_off"]))
            continue
        for line in covered:
            line.amount *= 1 - Decimal(str(coupon["percent_off"])) / 100


def _take_off(lines: list[Line], amount: Decimal) -> None:
    """A fixed amount comes off each invoice: first off the lines billed most often, since every invoice has them."""
    by_frequency = sorted(lines, key=lambda line: -line.invoices_a_year)
    for _, group in groupby(by_frequency, key=lambda line: line.invoices_a_year):
        together = list(group)
        total = sum((line.amount for line in together), Decimal(0))
        if taken := min(amount, total):
            for line in together:
                line.amount -= taken * line.amount / total
            amount -= taken
