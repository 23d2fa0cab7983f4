"""The `[limits]` table."""

from pydantic import Field, PositiveFloat, PositiveInt

from rushlight.gateway.config.table import Table

MB = 1_000_000


class Limits(Table):
    """Bounds on sizes, counts and times. `docs/configuration.md` says what each one applies to."""

    default_hits: PositiveInt = 5
    max_hits: PositiveInt = 20
    chain_hits: PositiveInt = 100
    query_bytes: PositiveInt = 256
    page_bytes: int = Field(default=2_000, ge=1_000)
    details_bytes: int = Field(default=8_000, ge=1_000)
    reply_bytes: int = Field(default=20_000, ge=2_000)
    instructions_bytes: int = Field(default=512, ge=300)
    direct_page_size: PositiveInt | None = None
    timeout_seconds: PositiveFloat = 60
    source_calls: PositiveInt = 256
    startup_seconds: PositiveFloat = 5
    message_bytes: PositiveInt = 16 * MB
    argument_depth: PositiveInt = 64
    approval_seconds: PositiveFloat = 600
    approval_characters: PositiveInt = 20_000

    result_bytes: PositiveInt = 64 * MB
    image_bytes: int = Field(default=200_000, ge=0)
    upload_bytes: PositiveInt = 64 * MB
    in_flight_bytes: PositiveInt = 256 * MB
    kept_seconds: PositiveFloat = 600
    kept_bytes_per_caller: PositiveInt = 128 * MB
    kept_bytes: PositiveInt = 512 * MB

    script_calls: PositiveInt = 1_000
    script_seconds: PositiveFloat = 300
    script_compute_seconds: PositiveFloat = 10
    script_bytes: PositiveInt = 256 * MB
    scripts_per_caller: PositiveInt = 4

    document_bytes: PositiveInt = 100 * MB
    document_depth: PositiveInt = 200
