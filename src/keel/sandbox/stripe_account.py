"""The objects in a Stripe test account, with the fields that Keel reads. Any of them can be overridden."""

from itertools import count
from typing import Any

from keel.runtime.clock import Clock
from keel.sandbox.standin import Json

DAY = 86_400
DAYS_IN = {"day": 1, "week": 7, "month": 30, "year": 365}
PREFIXES = {"customer": "cus", "subscription": "sub", "subscription_item": "si", "invoice": "in", "discount": "di"}


class StripeAccount:
    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.objects: dict[str, Json] = {}
        self._numbers = count(1)

    @property
    def now(self) -> int:
        return int(self.clock.now().timestamp())

    def all(self, kind: str) -> list[Json]:
        """Oldest first."""
        return [each for each in self.objects.values() if each["object"] == kind and not each.get("deleted")]

    def add(self, kind: str, fields: Json) -> Json:
        made: Json = {"id": f"{PREFIXES.get(kind, kind)}_{next(self._numbers):08}", "object": kind}
        if kind != "discount":
            made |= {"created": self.now, "metadata": {}}
        made |= fields
        self.objects[made["id"]] = made
        return made

    def add_customer(self, name: str | None = None, email: str | None = None, **fields: Any) -> Json:
        defaults = {"discount": None, "invoice_settings": {"default_payment_method": None}, "livemode": False}
        return self.add("customer", {"name": name, "email": email, **defaults, **fields})

    def add_price(self, unit_amount: int | None, interval: str = "month", every: int = 1, **fields: Any) -> Json:
        defaults = {
            "billing_scheme": "tiered" if "tiers" in fields else "per_unit",
            "currency": "usd",
            "product": "prod_default",
            "recurring": {"interval": interval, "interval_count": every, "usage_type": "licensed"},
            "tax_behavior": "unspecified",
            "tiers_mode": None,
            "transform_quantity": None,
            "unit_amount": unit_amount,
            "unit_amount_decimal": None if unit_amount is None else str(unit_amount),
        }
        return self.add("price", defaults | fields)

    def add_discount(self, *, end: int | None = None, **coupon: Any) -> Json:
        """A discount, and the coupon with these fields that is behind it."""
        currency = "usd" if "amount_off" in coupon else None
        defaults = {"amount_off": None, "percent_off": None, "currency": currency, "duration": "forever"}
        source = {"type": "coupon", "coupon": self.add("coupon", defaults | coupon)["id"]}
        return self.add("discount", {"source": source, "start": self.now, "end": end})

    def add_subscription(self, customer: Json, *items: Json, **fields: Any) -> Json:
        """Each item is a price, or an item's fields with its `price` among them."""
        defaults = {
            "cancel_at": None,
            "cancel_at_period_end": False,
            "canceled_at": None,
            "cancellation_details": {"comment": None, "feedback": None, "reason": None},
            "collection_method": "charge_automatically",
            "currency": items[0].get("price", items[0])["currency"],
            "customer": customer["id"],
            "default_tax_rates": [],
            "discounts": [],
            "ended_at": None,
            "latest_invoice": None,
            "pause_collection": None,
            "status": "active",
            "test_clock": None,
        }
        subscription = self.add("subscription", defaults | fields)
        added = [self._add_item(subscription, item if "price" in item else {"price": item}) for item in items]
        url = f"/v1/subscription_items?subscription={subscription['id']}"
        subscription["items"] = {"object": "list", "url": url, "data": added[:10], "has_more": len(added) > 10}
        return subscription

    def _add_item(self, subscription: Json, fields: Json) -> Json:
        recurring = fields["price"]["recurring"]
        defaults = {
            "current_period_start": self.now,
            "current_period_end": subscription.get("billing_cycle_anchor") or self.now + period(recurring),
            "discounts": [],
            "subscription": subscription["id"],
            "tax_rates": [],
        }
        quantity = {} if recurring["usage_type"] == "metered" else {"quantity": 1}
        return self.add("subscription_item", defaults | quantity | fields)

    def add_invoice(self, customer: Json, amount: int, status: str = "open", **fields: Any) -> Json:
        defaults = {
            "amount_due": amount,
            "amount_remaining": 0 if status == "paid" else amount,
            "attempt_count": 0,
            "collection_method": "charge_automatically",
            "currency": "usd",
            "customer": customer["id"],
            "due_date": None,
            "next_payment_attempt": None,
            "parent": None,
            "status": status,
            "total_taxes": [],
        }
        return self.add("invoice", defaults | fields)


def period(recurring: Json) -> int:
    return int(DAYS_IN[recurring["interval"]] * recurring.get("interval_count", 1) * DAY)
