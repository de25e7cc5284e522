"""What the apps' settings have in common."""

from keel.runtime.settings import Settings


def unset(settings: Settings, *fields: str) -> str | None:
    """The sentence that names whichever of these settings have no value, if any."""
    names = [str(type(settings).model_fields[field].alias) for field in fields if not getattr(settings, field)]
    return f"Set {' and '.join(names)}." if names else None
