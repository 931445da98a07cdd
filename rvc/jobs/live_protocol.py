"""The messages of a live connection, as in docs/http.md, and their framing on a pipe."""

import struct
from typing import Annotated, Any, BinaryIO, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from rvc.core.audio.spool import Samples
from rvc.core.errors import SettingsError, VoiceError
from rvc.core.settings.conversion import FILE_SETTINGS
from rvc.core.settings.live import LiveSettings
from rvc.core.settings.validation import cause_of
from rvc.core.workspace import Workspace
from rvc.voices.library import list_voices

MAX_MESSAGE_BYTES = 1 << 20
SAVE_WITHIN_SECONDS = 20
# On a pipe, each side ends every connection with this. No client's message is empty.
END = ""
_FRAME = struct.Struct("<?I")  # whether it is text, and its length


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Start(_Request):
    type: Literal["start", "prepare"]
    voice: str
    sample_rate: int = Field(ge=8000, le=192_000)
    device: str = "auto"
    settings: dict[str, Any] = Field(default_factory=dict)


class Check(_Request):
    type: Literal["check"]
    sample_rate: int = Field(ge=8000, le=48_000)  # so that the playback fits one message
    outputs: list[str] = Field(default_factory=list)
    output: str = ""
    settings: dict[str, Any] = Field(default_factory=dict)


class Change(_Request):
    type: Literal["change"]
    voice: str | None = None
    settings: dict[str, Any] = Field(default_factory=dict)


class Record(_Request):
    type: Literal["record"]
    on: bool


Request = Start | Check | Change | Record
_REQUEST: TypeAdapter[Request] = TypeAdapter(Annotated[Request, Field(discriminator="type")])


def parse_request(text: str) -> Request:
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


def audio_message(heard_at: int, samples: Samples) -> bytes:
    return struct.pack("<d", heard_at) + samples.astype("<f4").tobytes()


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
