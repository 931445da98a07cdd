"""Who may use a server, and how much they may ask of it."""

from pathlib import Path

from pydantic import Field

from rvc.core.settings.base import Settings


class ServerSettings(Settings):
    host: str = Field(
        default="127.0.0.1", title="Host",
        description="The address to listen on. Any but this computer's own needs a password.",
    )  # fmt: skip
    port: int = Field(
        default=8000, ge=0, le=65_535, title="Port", description="0 takes any that is free."
    )
    share: bool = Field(
        default=False, title="Share",
        description="Opens a public gradio.live link, which needs a password.",
    )  # fmt: skip
    password: str = Field(
        default="", title="Password", repr=False,
        description="Also the API's token. By default RVC_PASSWORD, or a new one where needed.",
    )  # fmt: skip
    allow_folder: tuple[Path, ...] = Field(
        default=(), title="Allowed folder",
        description="A folder outside the workspace that requests may use. Repeat it for more.",
    )  # fmt: skip
    max_upload_mb: float = Field(
        default=2000, gt=0, title="Largest upload", description="In MB, for a whole request."
    )
    max_minutes: float = Field(
        default=120, gt=0, title="Longest recording",
        description="In minutes, for each recording that the API is given.",
    )  # fmt: skip
    max_queue: int = Field(
        default=32, ge=1, title="Longest queue", description="How many jobs may be waiting."
    )
