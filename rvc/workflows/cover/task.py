"""Making a cover."""

from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import Field

from rvc.core.audio.channels import to_mono, to_stereo
from rvc.core.audio.decode import Recording, read_recording
from rvc.core.audio.encode import (
    CONVERTED_TAG,
    check_output,
    format_of,
    holds_any_level,
    is_video,
    write_audio,
)
from rvc.core.audio.levels import OUTPUT_PEAK
from rvc.core.audio.media import MediaInfo, probe
from rvc.core.audio.mixing import at_rate, difference, rms, weighted_sum
from rvc.core.audio.spool import Spool
from rvc.core.events import Notice, Progress, Report, notice, silent
from rvc.core.files import check_writable
from rvc.core.outputs import Identity, Origin, Outputs, Target, refuse_overwriting, targets
from rvc.core.paths import StrPath
from rvc.core.settings.base import Settings
from rvc.core.settings.conversion import ConversionSettings
from rvc.core.task import TaskResult
from rvc.core.workspace import Workspace
from rvc.voices.saved_settings import PITCH_SETTINGS, saved_settings, with_saved
from rvc.workflows.convert.task import ConversionTask, VoiceLike, voice_fields
from rvc.workflows.cover.cache import SongCache
from rvc.workflows.cover.effects import reverberation, shift_key
from rvc.workflows.cover.playback import playable_copy
from rvc_uvr5.chain import Separators
from rvc_uvr5.estimate import estimate
from rvc_uvr5.settings import REMOVED, SeparationSettings

# Reverb, echo and noise belong to the old voice, and go with it.
_BAND = ("instrumental", "backing")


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


class Cover(TaskResult):
    stems: dict[str, Path] = {}
    playable: Path | None = None  # a copy for browsers, if they cannot play the cover itself


class MakeCover(ConversionTask):
    kind: ClassVar[str] = "cover"
    lane: ClassVar[str] = "separate"

    song: Path
    output: Path
    auto_named: bool = False  # We chose the output's name.
    stems: Path | None = None  # a folder, if the stems are wanted too
    for_browser: bool = False  # A video that browsers cannot play gets a copy that they can.
    separation: SeparationSettings = SeparationSettings()
    mix: MixSettings = MixSettings()

    def run(self, workspace: Workspace, report: Report) -> Cover:
        return self.with_saved(workspace, report)._make(workspace, report)

    def with_saved(self, workspace: Workspace, report: Report) -> Self:
        """Automatic pitch may move a vocal only by octaves, whatever it sounds like."""
        saved, given = saved_settings(self.voice, workspace), self.settings
        saved = {name: value for name, value in saved.items() if name not in PITCH_SETTINGS}
        # A change of key leaves the octave to automatic pitch, unless it is one of octaves.
        is_on = abs(given.semitones) < 12
        if "auto_pitch" in given.model_fields_set:
            is_on = given.auto_pitch != "off"
        settings = with_saved(given, saved, report).changed(
            auto_pitch="singing" if is_on else "off"
        )
        return self.changed(settings=settings)

    def _make(self, workspace: Workspace, report: Report) -> Cover:
        # What can be refused is refused before minutes of separation.
        check_output(self.output, self.format, media := probe(self.song))
        inputs = [self.song, *self.inputs(workspace)]
        if not self.auto_named:
            refuse_overwriting(self.output, *inputs)
        check_writable(self.output)
        if self.stems:
            check_writable(self.stems / self.output.name)
        report(Progress("Reading the recording"))
        song, source = read_recording(self.song, stereo=True, report=report), Identity.of(self.song)
        cache = SongCache(source.digest, song.audio, workspace)
        stems, separated = self._separate(song.audio, cache, workspace, report)
        converted, recipe = self._convert(stems["vocals"], separated, cache, workspace, report)
        report(Progress("Mixing"))
        keeps_level = song.audio.peak > 1 and self._holds_any_level(media)
        cover, stems = self._mixed(song.audio, stems, converted, keeps_level)

        report(Progress("Saving"))
        origin = Origin(source=source, voice=Identity.of(inputs[1]), recipe=f"{recipe} {self.mix}")
        target = Target(None, self.output, self.output, origin)
        if self.auto_named:
            target = Outputs(self.output.parent, inputs).target(self.output, origin)
        self._save(target, cover, CONVERTED_TAG, media, report)
        saved = {}
        if self.stems:
            outputs = Outputs(self.stems, [*inputs, target.path])
            ending = "wav" if keeps_level else "flac"
            places = targets(
                target.path.stem,
                lambda name: [(outputs, outputs.folder / f"{name}_{s}.{ending}") for s in stems],
                origin,
            )
            for (name, stem), place in zip(stems.items(), places, strict=True):
                self._save(place, stem, CONVERTED_TAG * (name == "converted"), media, report)
                saved[name] = place.path
        playable = playable_copy(target.path, cover) if self.for_browser else None
        return Cover(outputs=[target.path, *saved.values()], stems=saved, playable=playable)

    def _separate(
        self, song: Spool, cache: SongCache, workspace: Workspace, report: Report
    ) -> tuple[dict[str, Spool], str]:
        """Return the stems, and a recipe that identifies the voice among them."""
        chain = Separators(self.separation, workspace, self.device, report)
        cached = [cache.get(recipe) for recipe in chain.recipes]
        if needed := [model for model, done in zip(chain.models, cached, strict=True) if not done]:
            report(Notice(estimate(needed, song.seconds, workspace, chain.device)))
        stems, voice = {}, song
        for model, recipe, done in zip(chain.models, chain.recipes, cached, strict=True):
            before, voice = voice, done or cache.put(recipe, chain.voice(model, voice, report))
            stems[REMOVED[model.purpose]] = difference(before, voice)
        return stems | {"vocals": voice}, chain.recipes[-1]

    def _convert(
        self, vocals: Spool, separated: str, cache: SongCache, workspace: Workspace, report: Report
    ) -> tuple[Spool, str]:
        if converted := cache.get(recipe := f"{separated} {self.recipe(workspace)}"):
            return converted, recipe
        recording = Recording(to_mono(vocals), vocals.seconds, vocals.rate)
        done = self.converter(workspace, report).convert(recording, report)
        if done.semitones != self.settings.semitones:
            report(
                notice("The pitch moved by {semitones:+.1f} semitones.", semitones=done.semitones)
            )
        recipe = f"{separated} {self.recipe(workspace)}"  # with any model that came meanwhile
        return cache.put(recipe, to_stereo(at_rate(done.audio, vocals.rate, len(vocals)))), recipe

    def _mixed(
        self, song: Spool, stems: dict[str, Spool], vocal: Spool, keeps_level: bool
    ) -> tuple[Spool, dict[str, Spool]]:
        """Return the cover and its stems. The band's and the new vocal add up to it."""
        band = {name: stems[name] for name in _BAND if name in stems}
        old_vocal = weighted_sum((1, song), *((-1, stem) for stem in band.values()))
        if self.mix.reverb:
            vocal = weighted_sum((1, vocal), (self.mix.reverb, reverberation(vocal)))
        gain = rms(old_vocal) / max(rms(vocal), 1e-9) * 10 ** (self.mix.vocal_level / 20)
        # Octaves keep the key. For the rest the band moves the shorter way.
        key_change = (self.settings.semitones + 6) % 12 - 6
        parts = {name: shift_key(stem, key_change) for name, stem in band.items()}
        parts["converted"] = weighted_sum((gain, vocal))
        rate = self.settings.output_rate or song.rate
        stems = {name: at_rate(stem, rate) for name, stem in (stems | parts).items()}
        cover = weighted_sum(*((1, stems[name]) for name in parts))
        peak = max(cover.peak / OUTPUT_PEAK, *(stems[name].peak for name in parts))
        if peak <= 1 or keeps_level:
            return cover, stems
        lowered = {name: weighted_sum((1 / peak, stem)) for name, stem in stems.items()}
        return weighted_sum((1 / peak, cover)), lowered

    def _holds_any_level(self, media: MediaInfo) -> bool:
        audio_format = None if is_video(self.output) else format_of(self.output, self.format)
        return holds_any_level(audio_format, self.settings.depth or media.depth)

    def _save(
        self, target: Target, audio: Spool, comment: str, like: MediaInfo, report: Report
    ) -> None:
        if target.is_done:
            return target.tell_name(report)
        with target.writing(report) as path:
            chosen = self.format if target.wanted == self.output else None
            return write_audio(path, audio, chosen, comment, like, self.settings.depth)


def make_cover(
    voice: VoiceLike,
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
    fields, home = voice_fields(voice, device, workspace)
    task = cover_task(settings, song=song, output=output, stems=stems, **fields)
    task.run(home, report)
    return task.output


def cover_task(settings: dict[str, Any], **fields: Any) -> MakeCover:
    """Sort flat settings into the task's three groups."""
    rest = dict(settings)

    def taken(model: type[Settings]) -> Settings:
        return model.of(**{name: rest.pop(name) for name in model.model_fields if name in rest})

    separation, mix = taken(SeparationSettings), taken(MixSettings)
    conversion = ConversionSettings.of(**rest)
    return MakeCover.of(separation=separation, mix=mix, settings=conversion, **fields)
