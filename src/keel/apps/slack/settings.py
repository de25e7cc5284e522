import re

from pydantic import Field, SecretStr, field_validator

from keel.apps.settings import unset
from keel.runtime.settings import Settings

REVIEWER = re.compile(r"\s*([UW][A-Z0-9]+)\s*=\s*([^=\s][^=]*)")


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


class SlackApprovalSettings(Settings):
    area = "Slack"

    reviewers: dict[str, str] | None = Field(
        None,
        alias="KEEL_SLACK_REVIEWERS",
        description="Who may decide from Slack, as member id and name: `U012AB3CD=Dana Lee, U045EF6GH=Sam Okafor`.",
    )

    @field_validator("reviewers", mode="before")
    @classmethod
    def read_pairs(cls, value: str) -> dict[str, str]:
        pairs = [REVIEWER.fullmatch(pair) for pair in re.split("[,;\n]", value) if pair.strip()]
        if not all(pairs):
            raise ValueError("write MEMBER_ID=Name for each reviewer, separated by commas; an id starts with U or W")
        return {pair[1]: " ".join(pair[2].split()) for pair in pairs if pair}
