from pydantic import Field, SecretStr

from keel.apps.settings import unset
from keel.runtime.settings import Settings


class LangfuseSettings(Settings):
    area = "Langfuse"

    public_key: SecretStr | None = Field(
        None, alias="LANGFUSE_PUBLIC_KEY", description="The project's public key, starting pk-lf-."
    )
    secret_key: SecretStr | None = Field(
        None, alias="LANGFUSE_SECRET_KEY", description="The project's secret key, starting sk-lf-."
    )
    base_url: str = Field(
        "https://cloud.langfuse.com", alias="LANGFUSE_BASE_URL", description="Your region's address, or your own host."
    )
    environment: str = Field(
        "default",
        pattern=r"^[a-z0-9_-]{1,40}$",
        alias="LANGFUSE_TRACING_ENVIRONMENT",
        description="Keeps production and staging apart in Langfuse: lower-case letters, digits, - and _.",
    )

    @property
    def missing(self) -> str | None:
        return unset(self, "public_key", "secret_key")
