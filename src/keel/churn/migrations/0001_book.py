"""The book's records and usage, its ranking, and the state of that ranking."""

from alembic import op
from sqlalchemy import JSON, Column, DateTime, Double, Integer, LargeBinary, Text

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "book_records",
        *(Column(name, Text, primary_key=True) for name in ("account_id", "kind", "source", "id")),
        Column("fields", Text, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "book_usage",
        *(Column(name, Text, primary_key=True) for name in ("account_id", "source")),
        Column("url", Text),
        Column("read_at", DateTime(timezone=True), nullable=False),
        *(Column(name, LargeBinary, nullable=False) for name in ("days", "seats")),
    )
    op.create_table(
        "book_ranking",
        Column("account_id", Text, primary_key=True),
        Column("place", Double, nullable=False),
        *(Column(name, Text, nullable=False) for name in ("name_key", "owner_key", "search_key", "level", "outcome")),
        *(Column(name, Double) for name in ("mrr_usd", "revenue_at_risk")),
        *(Column(name, Text) for name in ("owner", "cause", "cause_title", "cause_class")),
        Column("summary", Text, nullable=False),
    )
    op.create_index("book_ranking_by_place", "book_ranking", ["place", "account_id", "owner_key", "search_key"])
    op.create_index("book_ranking_by_owner", "book_ranking", ["owner_key", "place", "account_id"])
    state = op.create_table(
        "book_state",
        Column("id", Integer, primary_key=True, autoincrement=False),
        Column("ranked_for", Text),
        *(Column(name, JSON) for name in ("covered", "baseline", "overview", "causes")),
    )
    op.bulk_insert(state, [{"id": 1, "covered": []}])
