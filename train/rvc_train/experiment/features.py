"""Pitch and content features for every clip, spread over the chosen devices."""

from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from itertools import count
from pathlib import Path
from typing import cast

import numpy as np

from rvc.core.audio.resample import resample
from rvc.core.audio.spool import Samples
from rvc.core.device_pool import share_out
from rvc.core.devices import release_device_memory, torch_device
from rvc.core.events import Progress, Report
from rvc.core.files import digest
from rvc.core.settings.conversion import PitchMethod
from rvc.models.assets import folder_weights
from rvc.models.catalogue import ENCODERS, RMVPE
from rvc.voices.info import PitchRange
from rvc_i18n import mark
from rvc_infer.frames import CONTENT_RATE_HZ, FRAMES_PER_SECOND
from rvc_infer.pitch.track import coarse_pitch, fill_unvoiced
from rvc_train.errors import TrainingError, gigabytes
from rvc_train.experiment import clips
from rvc_train.experiment.clips import Clip, read_array, read_wave, write_array, write_wave
from rvc_train.experiment.folder import Experiment


def extract_features(experiment: Experiment, devices: list[str], report: Report) -> None:
    """Write what each clip lacks. No model is loaded when nothing is missing."""
    every = [*experiment.clips(), _written_silence(experiment)]
    _forget_outdated(experiment)
    unpitched = [clip for clip in every if not _has_pitch(clip)]
    unencoded = [clip for clip in every if not clip.features_path.is_file()]
    if unpitched or unencoded:
        _check_room(experiment, unencoded)
        # Leaving each function frees its models, so that training has the whole device.
        _extract_pitch(experiment, unpitched, devices, report)
        _extract_content(experiment, unencoded, devices, report)
        release_device_memory()
    experiment.remember(encoder_digest=_encoder_digest(experiment))


def clips_with_features(experiment: Experiment) -> list[Clip]:
    found, record = experiment.clips(), experiment.record
    is_current = record.encoder == experiment.encoder
    if not is_current or not all(_has_pitch(c) and c.features_path.is_file() for c in found):
        raise TrainingError(
            "The pitch and features of {name} have not all been extracted. Run that stage, or "
            "the whole training.",
            name=experiment.name,
        )
    return found


def pitch_range(every: Sequence[Clip]) -> PitchRange | None:
    """That of the first speaker, who is the one that a voice plays by default."""
    first = min(clip.speaker for clip in every)
    tracks = [read_array(clip.pitch_path) for clip in every if clip.speaker == first]
    return PitchRange.of(np.concatenate(tracks))


def _extract_pitch(
    experiment: Experiment, pending: list[Clip], devices: list[str], report: Report
) -> None:
    from rvc_infer.pitch.methods import load_tracker
    from rvc_infer.runtime import Runtime

    settings = experiment.settings
    trackers: list[Callable[[Samples], np.ndarray]] = []
    for name in devices if pending else ():
        method = cast(PitchMethod, experiment.record.pitch_method or settings.pitch_method)
        runtime = Runtime(experiment.workspace, torch_device(name))
        tracker = load_tracker(runtime, method, precision=settings.precision, report=report)
        trackers.append(tracker)
        experiment.remember(pitch_method=tracker.method)
        if not tracker.is_neural:
            break

    def store(clip: Clip, f0_hz: np.ndarray) -> None:
        f0_hz = fill_unvoiced(f0_hz) if experiment.record.fills_unvoiced else f0_hz
        write_array(clip.coarse_pitch_path, coarse_pitch(f0_hz))
        write_array(clip.pitch_path, f0_hz)

    _spread(mark("Following the pitch"), trackers, pending, store, report)


def _extract_content(
    experiment: Experiment, pending: list[Clip], devices: list[str], report: Report
) -> None:
    from rvc_infer.runtime import Runtime

    load = import_module(experiment.kind.trainer).load_encoder
    runtimes = (Runtime(experiment.workspace, torch_device(name)) for name in devices if pending)
    encoders = [load(experiment.settings, runtime, report) for runtime in runtimes]

    def store(clip: Clip, features: np.ndarray) -> None:
        write_array(clip.features_path, features)

    _spread(mark("Extracting features"), encoders, pending, store, report)


def _spread(
    stage: str,
    models: Sequence[Callable[[Samples], np.ndarray]],
    pending: list[Clip],
    store: Callable[[Clip, np.ndarray], None],
    report: Report,
) -> None:
    finished = count(1)

    def work(model: Callable[[Samples], np.ndarray], clip: Clip, tell: Report) -> None:
        values = model(read_wave(clip.audio_16k_path))
        if not np.isfinite(values).all():
            raise TrainingError(
                "{name} gave values that are not numbers. Turn mixed precision off, or choose "
                "another device.",
                name=clip.audio_path,
            )
        store(clip, values)
        tell(Progress(stage, next(finished), len(pending)))

    share_out(pending, [partial(work, model) for model in models], report)


def _has_pitch(clip: Clip) -> bool:
    return clip.pitch_path.is_file() and clip.coarse_pitch_path.is_file()


def _written_silence(experiment: Experiment) -> Clip:
    clip, rate = experiment.silence(), experiment.settings.rate_hz
    if not (clip.audio_path.is_file() and clip.audio_16k_path.is_file()):
        samples = np.zeros(clip.frames * rate // FRAMES_PER_SECOND, dtype=np.float32)
        write_wave(clip.audio_path, samples, rate)
        write_wave(clip.audio_16k_path, resample(samples, rate, CONTENT_RATE_HZ), CONTENT_RATE_HZ)
    return clip


def _forget_outdated(experiment: Experiment) -> None:
    """Delete what another pitch method or encoder made, before recording the new one."""
    settings, record = experiment.settings, experiment.record
    roots = (experiment.folder, experiment.silence().root)
    wanted = settings.pitch_method
    # rmvpe may have arrived since a lesser method stood in. A run that has begun keeps its pitch.
    may_improve = wanted == "auto" and record.pitch_method and not experiment.state_files()
    if may_improve and RMVPE.find(experiment.workspace):
        wanted = "rmvpe"
    if wanted not in ("auto", record.pitch_method):
        _delete_arrays(roots, clips.PITCH_FOLDER)
        experiment.remember(pitch_method=None)
    encoder, weights = experiment.encoder, _encoder_digest(experiment)
    if encoder != record.encoder or record.encoder_digest not in (None, weights):
        _delete_arrays(roots, clips.FEATURE_FOLDERS)
        experiment.remember(encoder=encoder, encoder_digest=None)


def _encoder_digest(experiment: Experiment) -> str | None:
    """Of the encoder's weights. If they are not here, what they made is still good."""
    place = ENCODERS[experiment.encoder].find(experiment.workspace)
    if place is None:
        return experiment.record.encoder_digest
    return digest(folder_weights(place) or place)


def _check_room(experiment: Experiment, pending: list[Clip]) -> None:
    minutes = sum(clip.frames for clip in pending) / FRAMES_PER_SECOND / 60
    needed = minutes * experiment.kind.feature_megabytes * 1e6
    if needed > (free := experiment.free_bytes):
        raise TrainingError(
            "The features need {needed} GB, but only {free} GB are free in {path}. Free some "
            "space first.",
            needed=gigabytes(needed),
            free=gigabytes(free),
            path=experiment.folder,
        )


def _delete_arrays(roots: Sequence[Path], folder: str) -> None:
    for root in roots:
        for path in root.glob(f"{folder}/*.npy"):
            path.unlink()
