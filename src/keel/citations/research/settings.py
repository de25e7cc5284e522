from pydantic import Field

from keel.runtime.settings import Settings


class ResearchSettings(Settings):
    area = "Research"

    candidate_limit: int = Field(
        5, ge=1, le=20, alias="KEEL_RESEARCH_CANDIDATE_LIMIT", description="Search results opened for one claim."
    )
    deny_list: str = Field(
        "",
        alias="KEEL_SOURCE_DENY_LIST",
        description="More sites never to cite, comma-separated: `example.com` or `example.com/blogs`.",
    )
    trust_list: str = Field(
        "",
        alias="KEEL_SOURCE_TRUST_LIST",
        description="Sites to rate as reliable, in the same form. It overrides the built-in lists.",
    )
