from pydantic import Field

from keel.runtime.settings import Settings

FILE_BACKEND = "jsonl"


class TraceSettings(Settings):
    area = "Traces"

    backend: str = Field(
        FILE_BACKEND,
        alias="KEEL_OBSERVABILITY_BACKEND",
        description="Where spans go: `jsonl` (a file in KEEL_HOME) or `langfuse`.",
    )
    content: bool = Field(
        False,
        alias="KEEL_TRACE_CONTENT",
        description="Put prompts, model replies, subjects and error text in spans. With `langfuse` they then leave "
        "this machine.",
    )
    megabytes: int = Field(
        20, ge=1, alias="KEEL_TRACE_MAX_MB", description="The most disk space that the trace files take together."
    )
