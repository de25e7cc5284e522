from pydantic import Field, SecretStr, field_validator

from keel.apps.settings import unset
from keel.runtime.settings import Settings


class SlackSettings(Settings):
    area = "Slack"

    bot_token: SecretStr | None = Field(None, alias="SLACK_BOT_TOKEN", description="The bot token, starting xoxb-.")
    channel_id: str | None = Field(
        None, alias="SLACK_CHANNEL_ID", description="Id of the channel for alerts. Invite the bot to it."
    )
    app_token: SecretStr | None = Field(
        None, alias="SLACK_APP_TOKEN", description="An app-level token, starting xapp-, to approve from Slack."
    )
    base_url: str = Field("https://slack.com/api/", alias="KEEL_SLACK_BASE_URL", description="Where the API is.")
    write_interval: float = Field(
        1, ge=0, alias="KEEL_SLACK_WRITE_INTERVAL", description="Fewest seconds between messages."
    )

    @field_validator("base_url")
    @classmethod
    def end_with_api(cls, value: str) -> str:
        return value.rstrip("/").removesuffix("/api") + "/api/"

    @property
    def missing(self) -> str | None:
        return unset(self, "bot_token", "channel_id")
