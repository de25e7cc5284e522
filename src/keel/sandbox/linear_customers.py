"""Linear with Customer Requests: customers, and the needs that tie them to issues."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any

from keel.sandbox.linear import Linear, lookup
from keel.sandbox.linear_graphql import QueryError
from keel.sandbox.standin import Json, Request

if TYPE_CHECKING:
    from keel.sandbox import Sandbox


class LinearWithCustomers(Linear):
    def __init__(self, sandbox: Sandbox, url: str) -> None:
        super().__init__(sandbox, url)
        self.organization = {"customersEnabled": True}
        self.customers: list[Json] = []
        self.needs: list[Json] = []

    def add_customer(self, name: str, *, domains: Iterable[str] = (), external_ids: Iterable[str] = ()) -> Json:
        fields = {"name": name, "domains": list(domains), "externalIds": list(external_ids)}
        with self.lock:
            customer: Json = self._create_customer(True, {"input": fields})["customer"]
        return customer

    def add_need(self, issue: Json, customer: Json | None, created_at: datetime | None = None) -> Json:
        fields = {
            "issueId": issue["id"],
            "customerId": customer and customer["id"],
            "createdAt": created_at and created_at.isoformat(),
        }
        with self.lock:
            need: Json = self._create_need(True, {"input": fields})["need"]
        return need

    def queries(self) -> dict[str, Any]:
        return super().queries() | {
            "organization": self.organization,
            "customers": self.customers,
            "customerNeeds": self.needs,
        }

    def mutations(self, request: Request) -> dict[str, Callable[[Json], Json]]:
        return super().mutations(request) | {
            "customerCreate": partial(self._create_customer, request.keep),
            "customerNeedCreate": partial(self._create_need, request.keep),
        }

    def state(self) -> Json:
        return super().state() | {"customers": self.customers}

    def _create_customer(self, keep: bool, arguments: Json) -> Json:
        if not self.organization["customersEnabled"]:
            raise QueryError("Customer Requests are not enabled", "FORBIDDEN")
        fields = arguments["input"]
        identifier = self.claim_id(fields, "Customer", keep)
        unique = {name: fields.get(name) or [] for name in ("domains", "externalIds")}
        for name, values in unique.items():
            if any(set(values) & set(other[name]) for other in self.customers):
                raise QueryError(f"Another customer has one of these {name}", "INPUT_ERROR")
        customer = {"id": identifier, "name": fields["name"], "url": f"{self.url}/customer/{identifier}", **unique}
        if keep:
            self.customers.append(customer)
        return {"success": True, "customer": customer}

    def _create_need(self, keep: bool, arguments: Json) -> Json:
        fields = arguments["input"]
        created_at = fields.get("createdAt") or self.timestamp()
        if datetime.fromisoformat(created_at) > self.clock.now():
            raise QueryError("Argument Validation Error: createdAt must be in the past", "INVALID_INPUT")
        issue = lookup(self.issues, fields.get("issueId"), "Issue")
        customer = lookup(self.customers, fields["customerId"], "Customer") if fields.get("customerId") else None
        need = {
            "id": self.claim_id(fields, "CustomerNeed", keep),
            "issue": issue,
            "customer": customer,
            "body": fields.get("body"),
            "createdAt": created_at,
        }
        if keep:
            self.needs.append(need)
            issue["needs"].append(need)
        return {"success": True, "need": need}
