"""The messages of a live connection, as in docs/live.md, and their framing on a pipe."""

import struct
from typing import Annotated, Any, BinaryIO, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from rvc.core.errors import SettingsError, VoiceError
from rvc.core.settings.conversion import FILE_SETTINGS
from rvc.core.settings.live import LiveSettings
from rvc.core.settings.validation import cause_of
from rvc.core.workspace import Workspace
from rvc.voices.library import list_voices

MAX_MESSAGE_BYTES = 1 << 20
_FRAME = struct.Struct("<?I")  # whether it is text, and its length


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Start(_Request):
    type: Literal["start"]
    voice: str
    sample_rate: int = Field(ge=8000, le=192_000)
    device: str = "auto"
    settings: dict[str, Any] = Field(default_factory=dict)


class Change(_Request):
    type: Literal["change"]
    voice: str | None = None
    settings: dict[str, Any] = Field(default_factory=dict)


class Record(_Request):
    type: Literal["record"]
    on: bool


Request = Annotated[Start | Change | Record, Field(discriminator="type")]
_REQUEST: TypeAdapter[Start | Change | Record] = TypeAdapter(Request)


def parse_request(text: str) -> Start | Change | Record:
    try:
        request = _REQUEST.validate_json(text)
    except ValidationError as error:
        problem = error.errors()[0]
        raise SettingsError(
            "That message cannot be understood ({where}: {cause}).",
            where=".".join(map(str, problem["loc"])) or "JSON",
            cause=cause_of(problem),
        ) from None
    if not isinstance(request, Record):
        # A client may not name files on the server.
        for name in request.settings.keys() & {"encoder", *FILE_SETTINGS}:
            raise SettingsError("There is no setting called {name}.", name=name)
        LiveSettings.of(**request.settings)
    return request


def check_listed(voice: str, workspace: Workspace) -> None:
    if voice not in list_voices(workspace):
        raise VoiceError("There is no voice called {name}. Choose one from the list.", name=voice)


def write_frame(pipe: BinaryIO, content: str | bytes) -> None:
    data = content.encode() if isinstance(content, str) else content
    pipe.write(_FRAME.pack(isinstance(content, str), len(data)) + data)
    pipe.flush()


def read_frame(pipe: BinaryIO) -> str | bytes | None:
    """Return None when the other side has gone."""
    header = pipe.read(_FRAME.size)
    if len(header) < _FRAME.size:
        return None
    is_text, length = _FRAME.unpack(header)
    data = pipe.read(length)
    return None if len(data) < length else data.decode() if is_text else data
