"""Judging a voice in training on clips that it has not learnt from."""

from collections.abc import Sequence

import numpy as np
import torch

from rvc.core.audio.encode import write_audio
from rvc.core.audio.spool import Samples, Spool
from rvc.core.files import atomic_write
from rvc_train.experiment.clips import Clip, read_wave
from rvc_train.experiment.saves import SaveFiles, Scores
from rvc_train.loop.trainer import Trainer
from rvc_train.spectrogram import Spectrogram

# Speech changes from moment to moment; a voice that has collapsed to a tone hardly does.
_LIVELY_SHARE = 0.3
_PICTURE_RANGE = (-11.5, 1.5)
_PICTURE_WIDTH = 700


def validate(
    trainer: Trainer, clips: Sequence[Clip], rate: int, epoch: float, files: SaveFiles | None = None
) -> Scores:
    """Measure the mean absolute log-mel difference. With `files`, write the first clip too."""
    spectrogram = Spectrogram(rate)
    distances, movements = [], []
    for clip in clips:
        rendered = trainer.render(clip)
        original = read_wave(clip.audio_path)[: len(rendered)]
        wanted, got = spectrogram(torch.from_numpy(np.stack([original, rendered]))).numpy()
        distances.append(np.abs(wanted - got).mean(axis=0))
        movements.append(_movement(got) / max(_movement(wanted), 1e-6))
        if files and clip is clips[0]:
            _write_preview(files, original, rendered, rate)
            _write_picture(files, wanted, got)
    return Scores(
        epoch=epoch,
        mel_distance=float(np.concatenate(distances).mean()),
        is_lively=bool(np.mean(movements) > _LIVELY_SHARE),
        held_out=[clip.name for clip in clips],
    )


def _movement(log_mel: np.ndarray) -> float:
    """How much the overall level varies over time."""
    return float(np.ptp(np.percentile(log_mel.mean(axis=0), [10, 90])))


def _write_preview(files: SaveFiles, original: Samples, rendered: Samples, rate: int) -> None:
    write_audio(files.original, Spool.of([original], rate))
    write_audio(files.preview, Spool.of([np.nan_to_num(rendered)], rate))


def _write_picture(files: SaveFiles, wanted: np.ndarray, got: np.ndarray) -> None:
    """The recording above and the voice below, without words, so that it suits any language."""
    from matplotlib.image import imsave

    low, high = _PICTURE_RANGE
    rule = np.full((2, wanted.shape[1]), high)
    columns = np.arange(_PICTURE_WIDTH) * wanted.shape[1] // _PICTURE_WIDTH
    picture = np.concatenate([got, rule, wanted])[:, columns]
    with atomic_write(files.spectrogram) as file:
        imsave(file, picture, vmin=low, vmax=high, cmap="magma", format="png", origin="lower")
