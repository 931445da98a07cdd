"""What our own voice files say about themselves, in the metadata of a safetensors file."""

from collections.abc import Mapping
from pathlib import Path

from rvc.voices.info import PitchRange, VoiceInfo
from rvc.voices.kinds import KIND_KEY


def read_info(path: Path, metadata: Mapping[str, str], sample_rate: int) -> VoiceInfo:
    stored_range = metadata.get("pitch_range")
    return VoiceInfo(
        name=path.stem,
        path=path,
        kind=metadata[KIND_KEY],
        sample_rate=sample_rate,
        encoder=metadata["encoder"],
        pitch_range=PitchRange.model_validate_json(stored_range) if stored_range else None,
        notes=metadata.get("notes", ""),
    )


def header(kind: str, encoder: str, pitch_range: PitchRange | None, notes: str) -> dict[str, str]:
    metadata = {KIND_KEY: kind, "encoder": encoder, "notes": notes}
    return metadata | ({"pitch_range": pitch_range.model_dump_json()} if pitch_range else {})
