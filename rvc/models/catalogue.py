"""The base models, with their official sources."""

from rvc.models.assets import Asset

_RVC_REPO = "lj1995/VoiceConversionWebUI"

WAV2VEC2 = Asset(
    name="wav2vec2",
    purpose="Content encoder of instant voices",
    repo="facebook/wav2vec2-base-960h",
    files=("config.json", "model.safetensors"),
    path="wav2vec2-base-960h",
    megabytes=378,
)
CONTENTVEC = Asset(
    name="contentvec",
    purpose="Content encoder of RVC voices",
    repo=_RVC_REPO,
    files=("hubert_base/config.json", "hubert_base/pytorch_model.bin"),
    path="hubert_base",
    megabytes=190,
    other_paths=("hubert", "hubert/hubert_base.pt", "hubert_base/hubert_base.pt", "hubert_base.pt"),
    named_by=(("hubert_path", ""),),
)
RMVPE = Asset(
    name="rmvpe",
    purpose="The best pitch tracker",
    repo=_RVC_REPO,
    files=("rmvpe.pt",),
    path="rmvpe/rmvpe.pt",
    megabytes=181,
    named_by=(("rmvpe_root", "rmvpe.pt"),),
)


def _applio_encoder(name: str, folder: str) -> Asset:
    source = f"Resources/embedders/{folder}"
    return Asset(
        name=name,
        purpose="Content encoder of some Applio voices",
        repo="IAHispano/Applio",
        files=(f"{source}/config.json", f"{source}/pytorch_model.bin"),
        path=f"embedders/{folder}",
        megabytes=378,
    )


def pretrained(network: str, version: str, rate: str, uses_pitch: bool) -> Asset:
    """The official starting point for training: `network` is G or D, and `rate` such as 40k."""
    folder = "pretrained" if version == "v1" else "pretrained_v2"
    stem = f"{folder}/{'f0' if uses_pitch else ''}{network}{rate}"
    return Asset(
        name=stem,
        purpose="Starting point for training",
        repo=_RVC_REPO,
        files=(f"{stem}.pth",),
        path=f"{stem}.pth",
        megabytes=73 if network == "G" else 110 if version == "v1" else 143,
    )


# Keyed by the name that a voice file records.
ENCODERS = {
    asset.name: asset
    for asset in (
        WAV2VEC2,
        CONTENTVEC,
        _applio_encoder("spin", "spin"),
        _applio_encoder("spin-v2", "spin-v2"),
        _applio_encoder("chinese-hubert-base", "chinese_hubert_base"),
        _applio_encoder("japanese-hubert-base", "japanese_hubert_base"),
        _applio_encoder("korean-hubert-base", "korean_hubert_base"),
    )
}

# The weights come last: a folder counts as whole once they are there.
_WHISPER_FILES = (
    "config.json",
    "generation_config.json",
    "preprocessor_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "model.safetensors",
)
WHISPERS = {
    size: Asset(
        name=f"whisper-{size}",
        purpose="Transcription",
        repo=f"openai/whisper-{size}",
        files=_WHISPER_FILES,
        path=f"whisper-{size}",
        megabytes=megabytes,
    )
    for size, megabytes in (("tiny", 151), ("base", 290), ("small", 967), ("large-v3-turbo", 1620))
}

ESSENTIAL = (WAV2VEC2, CONTENTVEC, RMVPE)
EVERY = {
    asset.name: asset
    for asset in (
        *ESSENTIAL,
        *ENCODERS.values(),
        *WHISPERS.values(),
        *(
            pretrained(network, version, rate, uses_pitch)
            for version in ("v2", "v1")
            for uses_pitch in (True, False)
            for rate in ("32k", "40k", "48k")
            for network in "GD"
        ),
    )
}
