from pydantic import Field

from keel.runtime.settings import Settings


class FetchSettings(Settings):
    area = "Opening sources"

    allow_hosts: str = Field(
        "",
        alias="KEEL_FETCH_ALLOW_HOSTS",
        description="Private hosts that sources may be fetched from, comma-separated, each with or without a port.",
    )
    megabytes: float = Field(
        10, gt=0, alias="KEEL_FETCH_MAX_MEGABYTES", description="The largest source, before and after decompression."
    )
    seconds: float = Field(
        20,
        gt=0,
        alias="KEEL_FETCH_TIMEOUT_SECONDS",
        description="Time for one source in all, with its robots.txt and redirects.",
    )
    redirects: int = Field(5, ge=0, alias="KEEL_FETCH_MAX_REDIRECTS", description="Redirects followed for one source.")

    def allows(self, host: str, port: int) -> bool:
        named = {entry.strip().lower() for entry in self.allow_hosts.split(",")}
        return not named.isdisjoint({host, f"{host}:{port}", f"[{host}]", f"[{host}]:{port}"})
