"""Resend: the email to the customer."""

from keel.apps.resend.action import SendCustomerEmail, last_event

__all__ = ["SendCustomerEmail", "last_event"]
