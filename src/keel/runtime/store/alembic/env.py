"""Alembic's entry point. `Database.require` supplies the connection and holds the lock."""

from alembic import context

context.configure(**context.config.attributes)
context.run_migrations()
