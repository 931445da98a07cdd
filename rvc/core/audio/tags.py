"""Handing a source's tags, chapters and artwork on to ffmpeg."""

import base64
import re
import struct

from rvc.core.audio.media import Artwork, MediaInfo

CONVERTED_TAG = "AI voice conversion by RVC Studio"

_FRONT_COVER = 3


def metadata_file(like: MediaInfo | None, comment: str, rate: int, is_ogg: bool) -> bytes:
    """In ffmpeg's own text format: lyrics would not fit on a Windows command line."""
    tags = dict(like.tags) if like else {}
    if comment and comment not in tags.get("comment", ""):
        tags["comment"] = ". ".join(filter(None, [comment, tags.get("comment")]))
    if like and tags.get("time_reference", "").isdecimal():  # its place in an editor, in samples
        tags["time_reference"] = str(round(int(tags["time_reference"]) * rate / like.rate))
    if like and like.artwork and is_ogg:
        tags["METADATA_BLOCK_PICTURE"] = _picture_block(like.artwork)
    lines = [";FFMETADATA1", *(f"{_escaped(name)}={_escaped(text)}" for name, text in tags.items())]
    for start, end, title in like.chapters if like else ():
        lines += ["[CHAPTER]", "TIMEBASE=1/1000", f"START={1000 * start:.0f}"]
        lines += [f"END={1000 * max(start, end):.0f}", f"title={_escaped(title)}"]
    return "\n".join([*lines, ""]).encode(errors="replace")


def _escaped(text: str) -> str:
    return re.sub(r"[=;#\\\n\r\[]", r"\\\g<0>", text)


def _picture_block(artwork: Artwork) -> str:
    """Ogg carries a picture as a tag, laid out as FLAC's block. Its sizes may be left at 0."""
    kind = f"image/{artwork.type}".encode()
    head = struct.pack(f">II{len(kind)}s20xI", _FRONT_COVER, len(kind), kind, len(artwork.data))
    return base64.b64encode(head + artwork.data).decode()
