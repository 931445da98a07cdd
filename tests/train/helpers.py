from contextlib import contextmanager
from dataclasses import replace
from unittest.mock import patch

import torch

from rvc.core.errors import Stopped
from rvc.core.events import Notice, Progress
from rvc.models.checkpoints import load_checkpoint
from rvc_train.kinds.rvc.discriminator import PERIODS
from rvc_train.kinds.rvc.network import Design
from tests.support.signals import speech, write_wav

QUICK = {
    "sample_rate": "32k",
    "network": "small",
    "from_scratch": True,
    "pitch_method": "pm",
    "batch_size": 2,
    "save_every": 1,
}


class _ShortSegments(Design):
    segment_frames = 10


@contextmanager
def fewer_layers():
    """The small network costs by its number of tensors and its segment, and this cuts both.

    A process that is started meanwhile still builds the real one.
    """
    usual = Design.of

    def design(settings):
        if (full := usual(settings)).discriminator_narrowing == 1:
            return full
        config = replace(full.config, layers=1, block_type="2", decoder_channels=32)
        return _ShortSegments(config, 1, full.discriminator_narrowing)

    with patch.object(Design, "of", design), patch.dict(PERIODS, v1=(2,), v2=(2, 3)):
        yield


def write_dataset(folder):
    """Three clips: one is held out, and two make one batch. The silent examples make another."""
    samples = speech()
    for number, name in enumerate(["a.wav", "my song (live) [1].wav", "Голос/giọng.wav"]):
        write_wav(folder / name, samples[8000 + number * 15_000 :][:15_000])
    return folder


def notices(events):
    return "\n".join(str(event) for event in events if isinstance(event, Notice))


def stages(events):
    return {event.stage for event in events if isinstance(event, Progress) and event.total}


def stop_at(epochs):
    def report(event):
        if isinstance(event, Progress) and event.stage == "Training" and event.done >= epochs:
            raise Stopped

    return report


def checkpoint_names(workspace, name="me"):
    return sorted(path.stem for path in (workspace.logs / name).glob("*.pth"))


def assert_same_state(workspace, reference, step=6):
    """Weights and optimiser moments, bit for bit."""
    for network in "GD":
        ours, theirs = (
            load_checkpoint(home.logs / f"me/{network}_{step}.pth")
            for home in (workspace, reference)
        )
        torch.testing.assert_close(ours["model"], theirs["model"], rtol=0, atol=0)
        moments = [each["optimizer"]["state"] for each in (ours, theirs)]
        torch.testing.assert_close(*moments, rtol=0, atol=0)
