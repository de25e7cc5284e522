"""The sample book, written into test workspaces."""

from collections.abc import Callable, Mapping

from keel.apps.linear.seed import LinearSeeder, SampleTicket
from keel.apps.stripe.seed import SampleCustomer, StripeSeeder
from keel.churn.sample import SampleBook
from keel.runtime.context import Context


def seed_stripe(context: Context, book: SampleBook, tick: Callable[[], None]) -> Mapping[str, int]:
    """Returns how many of each kind it created. Owners and tags go into metadata, where a sync finds them."""
    seeder = StripeSeeder(context)
    seeder.add_plan()
    declined = {invoice.account_id: invoice.id for invoice in book.invoices if invoice.status == "failed"}
    for account in book.accounts:
        assert account.contact_email and account.mrr and account.renewal_date
        metadata = {"owner": account.owner, "tags": ";".join(account.tags)}
        seeder.add(
            SampleCustomer(
                account_id=account.id,
                name=account.name,
                email=account.contact_email,
                metadata={key: value for key, value in metadata.items() if value},
                mrr=account.mrr,
                currency=account.currency,
                renews_on=account.renewal_date,
                declined_invoice=declined.get(account.id),
            )
        )
        tick()
    return seeder.created


def seed_linear(context: Context, book: SampleBook, tick: Callable[[], None]) -> Mapping[str, int]:
    seeder = LinearSeeder(context)
    accounts = {account.id: account for account in book.accounts}
    for ticket in book.tickets:
        account = accounts[ticket.account_id]
        assert account.domain
        seeder.add(
            SampleTicket(
                id=ticket.id,
                title=ticket.title,
                description=ticket.description,
                labels=ticket.labels,
                reported_on=ticket.created_at,
                account_id=account.id,
                company=account.name,
                domain=account.domain,
            )
        )
        tick()
    return seeder.created
