from tests.runtime.conftest import board, clock, context, finish, start  # noqa: F401
