"""Stripe: what each customer pays, when they renew, and what they have failed to pay."""
