"""The cover of a video, in a form that a browser shows."""

from dataclasses import replace
from pathlib import Path

from rvc.core.audio.encode import CONVERTED_TAG, write_audio
from rvc.core.audio.media import probe
from rvc.core.audio.spool import Spool

_ENDINGS = {"h264": ".mp4", "vp8": ".webm", "vp9": ".webm", "av1": ".webm"}


def playable_copy(cover: Path, sound: Spool) -> Path | None:
    """Any other picture is not shown, since encoding it again takes minutes."""
    media = probe(cover)
    ending = _ENDINGS.get(media.picture_codec or "")
    if not ending or ending == cover.suffix.lower():
        return cover if ending else None
    copy = cover.parent / "previews" / f"{cover.name}{ending}"
    write_audio(copy, sound, None, CONVERTED_TAG, replace(media, chapters=()))
    return copy
