"""The VR models that the RVC WebUI and GPT-SoVITS ship, under names of their own."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from rvc.uvr5.settings import Purpose


@dataclass(frozen=True)
class WebuiModel:
    purpose: Purpose
    like: str  # a UVR model with the same network, and the bands that the WebUI gives this one
    voice_stem: str  # by the names of that model's stems


_ALL_VOCALS = WebuiModel("vocals", "2_HP-UVR.pth", "Vocals")
_MAIN_VOCAL = WebuiModel("lead", "2_HP-UVR.pth", "Vocals")
_MODELS = {
    "HP2_all_vocals": _ALL_VOCALS,
    "HP2-人声vocals+非人声instrumentals": _ALL_VOCALS,
    # Its mask keeps the voice, where the others' keeps the band.
    "HP3_all_vocals": WebuiModel("vocals", "2_HP-UVR.pth", "Instrumental"),
    "HP5_only_main_vocal": _MAIN_VOCAL,
    "HP5-主旋律人声vocals+其他instrumentals": _MAIN_VOCAL,
    "VR-DeEchoNormal": WebuiModel("deecho", "UVR-De-Echo-Normal.pth", "No Echo"),
    "VR-DeEchoAggressive": WebuiModel("deecho", "UVR-De-Echo-Aggressive.pth", "No Echo"),
    "VR-DeEchoDeReverb": WebuiModel("dereverb", "UVR-DeEcho-DeReverb.pth", "No Reverb"),
}


def find_webui_model(path: Path) -> WebuiModel | None:
    """The WebUI's download script saves the Chinese names percent-encoded."""
    return _MODELS.get(unquote(path.stem)) if path.suffix.lower() == ".pth" else None
