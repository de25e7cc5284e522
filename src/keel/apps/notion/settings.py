import re
from uuid import UUID

from pydantic import Field, SecretStr, field_validator

from keel.apps.settings import unset
from keel.runtime.settings import Settings


class NotionSettings(Settings):
    area = "Notion"

    api_key: SecretStr | None = Field(None, alias="NOTION_API_KEY", description="An internal integration's secret.")
    parent_page_id: str | None = Field(
        None, alias="NOTION_PARENT_PAGE_ID", description="Id or link of the page that cases are filed under."
    )
    base_url: str = Field("https://api.notion.com", alias="KEEL_NOTION_BASE_URL", description="Where the API is.")
    write_interval: float = Field(
        1, ge=0, alias="KEEL_NOTION_WRITE_INTERVAL", description="Fewest seconds between new pages."
    )

    @field_validator("parent_page_id")
    @classmethod
    def id_from_link(cls, value: str) -> str:
        found = re.search(r"[0-9a-f]{32}$", re.split("[?#]", value)[0].rstrip("/").replace("-", "").lower())
        if not found:
            raise ValueError("expected the page's link, or the 32 letters and digits that end it")
        return str(UUID(found[0]))

    @property
    def missing(self) -> str | None:
        return unset(self, "api_key", "parent_page_id")
