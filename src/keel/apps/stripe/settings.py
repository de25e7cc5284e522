"""How Keel reaches Stripe."""

from pydantic import Field, SecretStr

from keel.runtime.settings import Settings


class StripeSettings(Settings):
    area = "Stripe"

    secret_key: SecretStr | None = Field(
        None, alias="STRIPE_SECRET_KEY", description="A secret key, or better a restricted key that can only read."
    )
    base_url: str = Field("https://api.stripe.com", alias="KEEL_STRIPE_BASE_URL", description="Where Stripe's API is.")
    requests_per_second: float | None = Field(
        None,
        gt=0,
        alias="KEEL_STRIPE_REQUESTS_PER_SECOND",
        description="Keel's share of Stripe's rate limit, over all workers: 50 with a live key, 20 with a test key.",
    )

    @property
    def key(self) -> str:
        return self.secret_key.get_secret_value() if self.secret_key else ""

    @property
    def is_test_mode(self) -> bool:
        return self.key.startswith(("sk_test_", "rk_test_"))

    @property
    def interval(self) -> float:
        """Seconds between requests. The company's own billing code needs the rest of the limit."""
        return 1 / (self.requests_per_second or (20 if self.is_test_mode else 50))

    def customer_url(self, customer_id: str) -> str:
        return f"{self._dashboard}/customers/{customer_id}"

    def invoice_url(self, invoice_id: str) -> str:
        return f"{self._dashboard}/invoices/{invoice_id}"

    @property
    def _dashboard(self) -> str:
        return "https://dashboard.stripe.com" + ("/test" if self.is_test_mode else "")
