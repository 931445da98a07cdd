"""Making a cover."""

from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from rvc.core.audio.decode import Recording, read_recording
from rvc.core.audio.encode import (
    CONVERTED_TAG,
    VIDEO_SUFFIXES,
    format_of,
    write_audio,
)
from rvc.core.audio.levels import limit_peak
from rvc.core.audio.media import probe
from rvc.core.audio.mixing import at_rate, difference, rms, weighted_sum
from rvc.core.audio.spool import Spool
from rvc.core.errors import AudioError
from rvc.core.events import Notice, Progress, Report, silent
from rvc.core.files import StrPath, check_writable
from rvc.core.outputs import refuse_overwriting
from rvc.core.settings import ConversionSettings, Settings
from rvc.core.voice_library import find_voice
from rvc.core.voice_settings import with_saved
from rvc.core.workspace import Workspace
from rvc.infer.frames import CONTENT_RATE_HZ
from rvc.uvr5.chain import Chain
from rvc.uvr5.estimate import estimate
from rvc.uvr5.settings import REMOVED, SeparationSettings
from rvc.workflows.convert import ConversionTask
from rvc.workflows.cover.cache import SongCache
from rvc.workflows.cover.effects import reverberation, shift_key

_BAND = ("instrumental", "backing")  # Reverb and echo belong to the old voice, and go with it.


class MixSettings(Settings):
    vocal_level: float = Field(
        default=0,
        ge=-20,
        le=20,
        title="Vocal level",
        description="In dB. At 0 the new vocal is as loud as the original one.",
    )
    reverb: float = Field(
        default=0,
        ge=0,
        le=1,
        title="Reverb",
        description="Adds the sound of a hall to the new vocal.",
    )


class MakeCover(ConversionTask):
    kind: ClassVar[str] = "cover"
    lane: ClassVar[str] = "separate"

    song: Path
    output: Path
    stems: Path | None = None  # a folder, if the stems are wanted too
    separation: SeparationSettings = SeparationSettings()
    mix: MixSettings = MixSettings()

    def run(self, workspace: Workspace, report: Report) -> dict[str, Any]:
        self._check(workspace)
        report(Progress("Reading the recording"))
        song = read_recording(self.song, stereo=True).audio
        cache = SongCache(self.song, song, workspace)
        stems, recipe = self._separate(song, cache, workspace, report)
        convert = partial(self._convert, stems["vocals"], workspace, report)
        converted = cache.get(f"{recipe} {self._in_key().recipe(workspace)}", convert)

        report(Progress("Mixing"))
        band = weighted_sum((0, song), *((1, stems[name]) for name in _BAND if name in stems))
        # Octaves keep the key. For the rest the band moves the shorter way.
        key_change = (self.settings.semitones + 6) % 12 - 6
        old_vocal, band = difference(song, band), shift_key(band, key_change)
        vocal = converted
        if self.mix.reverb:
            vocal = weighted_sum((1, converted), (self.mix.reverb, reverberation(converted)))
        gain = rms(old_vocal) / max(rms(vocal), 1e-9) * 10 ** (self.mix.vocal_level / 20)
        self._save(limit_peak(weighted_sum((1, band), (gain, vocal))), report)
        saved = self._save_stems(stems | {"converted": weighted_sum((gain, vocal))})
        return {"outputs": [str(self.output), *saved.values()], "stems": saved}

    @property
    def writes_video(self) -> bool:
        return self.output.suffix.lower() in VIDEO_SUFFIXES

    def _check(self, workspace: Workspace) -> None:
        """Refuse what can be refused before minutes of separation."""
        has_video = probe(self.song).has_video
        if not self.writes_video:
            format_of(self.output, self.format)
        elif not has_video:
            raise AudioError(
                "{name} has no picture, so its cover cannot be a video. End the output's name in "
                ".mp3, .flac or .wav.",
                name=self.song.name,
            )
        elif self.output.suffix.lower() not in (self.song.suffix.lower(), ".mkv"):
            raise AudioError(
                "The picture is copied as it is, so give {name} the input's ending, or .mkv.",
                name=self.output.name,
            )
        find_voice(self.voice, workspace)
        refuse_overwriting(self.output, self.song)
        check_writable(self.output)

    def _separate(
        self, song: Spool, cache: SongCache, workspace: Workspace, report: Report
    ) -> tuple[dict[str, Spool], str]:
        """Return the stems, and a recipe that identifies the voice among them."""
        chain = Chain(self.separation, workspace, self.device)
        steps = list(zip(chain.models, chain.recipes, strict=True))
        if needed := [model for model, recipe in steps if not cache.has(recipe)]:
            report(Notice(estimate(needed, song.seconds, workspace, chain.device)))
        stems, voice = {}, song
        for model, recipe in steps:
            before, voice = voice, cache.get(recipe, partial(chain.voice, model, voice, report))
            stems[REMOVED[model.purpose]] = difference(before, voice)
        return stems | {"vocals": voice}, chain.recipes[-1]

    def _in_key(self) -> "MakeCover":
        """Automatic pitch may move a vocal only by octaves, whatever it sounds like."""
        automatic = "off" if self.settings.auto_pitch == "off" else "singing"
        return self.changed(settings=self.settings.changed(auto_pitch=automatic))

    def _convert(self, vocals: Spool, workspace: Workspace, report: Report) -> Spool:
        mono = Spool.of((block.mean(axis=1) for block in vocals.blocks()), vocals.rate)
        recording = Recording(at_rate(mono, CONTENT_RATE_HZ), vocals.seconds, vocals.rate)
        converted, _ = self._in_key().open_pipeline(workspace, report).run(recording, report)
        blocks = at_rate(converted, vocals.rate, len(vocals)).blocks()
        return Spool.of((np.stack([block, block], axis=1) for block in blocks), vocals.rate, 2)

    def _save(self, cover: Spool, report: Report) -> None:
        report(Progress("Saving"))
        if self.writes_video:
            write_audio(self.output, cover, None, CONVERTED_TAG, probe(self.song))
        else:
            rate = self.settings.output_rate or cover.rate
            write_audio(self.output, limit_peak(at_rate(cover, rate)), self.format, CONVERTED_TAG)

    def _save_stems(self, stems: dict[str, Spool]) -> dict[str, str]:
        saved = {}
        for name, stem in stems.items() if self.stems else ():
            path = Path(self.stems or "", f"{self.output.stem}_{name}.flac")
            refuse_overwriting(path, self.song)
            write_audio(path, limit_peak(stem), comment=CONVERTED_TAG * (name == "converted"))
            saved[name] = str(path)
        return saved


def make_cover(
    voice: StrPath,
    song: StrPath,
    output: StrPath,
    *,
    stems: StrPath | None = None,
    device: str = "auto",
    workspace: StrPath | None = None,
    report: Report = silent,
    **settings: Any,
) -> Path:
    """Make a cover of a song or a video. `stems` is a folder for those too.

    Other keywords are `steps`, `half` and `aggressiveness` as for `separate`, `vocal_level`,
    `reverb`, and the fields of `ConversionSettings`.
    """
    home = Workspace.locate(workspace)
    settings = with_saved(voice, settings, home, report, is_song=True)
    task = cover_task(
        settings, voice=str(voice), song=song, output=output, stems=stems, device=device
    )
    task.run(home, report)
    return task.output


def cover_task(settings: dict[str, Any], **fields: Any) -> MakeCover:
    """Sort flat settings into the task's three groups."""
    rest = {"auto_pitch": "singing", **settings}

    def taken(model: type[Settings]) -> Settings:
        return model.of(**{name: rest.pop(name) for name in model.model_fields if name in rest})

    separation, mix = taken(SeparationSettings), taken(MixSettings)
    return MakeCover.of(
        separation=separation, mix=mix, settings=ConversionSettings.of(**rest), **fields
    )
