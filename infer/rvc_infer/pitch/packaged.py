"""CREPE and FCPE, whose packages carry their weights. Both import torchaudio, which may fail."""

import contextlib
import importlib
import io
import threading
import warnings
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rvc.core.audio.spool import Samples
from rvc.core.errors import ModelUnavailableError
from rvc_infer.frames import CONTENT_RATE_HZ, FRAME_SAMPLES
from rvc_infer.pitch.track import CEILING_HZ, FLOOR_HZ, Track, Tracker

_FCPE_MIN_SAMPLES = 1024
_CREPE_REACH_BINS = 12
# torchcrepe has one global network, which each call moves to its own card.
_CREPE_TURN = threading.Lock()


def load_crepe(device: torch.device) -> Tracker:
    torchcrepe = _import("torchcrepe")

    def decode(logits: Tensor) -> tuple[Tensor, Tensor]:
        bins = likeliest_bins(logits[0].T.log_softmax(1).cpu().numpy())[None].to(logits.device)
        return bins, torchcrepe.convert.bins_to_frequency(bins)

    def track(audio: Samples) -> Track:
        wave = torch.tensor(audio, dtype=torch.float32)[None]
        # torchcrepe dithers its pitch with numpy's global generator; a seed must repeat exactly.
        with _CREPE_TURN, contextlib.ExitStack() as afterwards:
            afterwards.callback(np.random.set_state, np.random.get_state())
            np.random.seed(0)
            f0_hz, periodicity = torchcrepe.predict(
                wave,
                CONTENT_RATE_HZ,
                FRAME_SAMPLES,
                FLOOR_HZ,
                CEILING_HZ,
                "full",
                decode,
                batch_size=512,
                device=device,
                return_periodicity=True,
            )
        voiced = torchcrepe.filter.median(periodicity, 3) >= 0.1
        return (torchcrepe.filter.mean(f0_hz, 3) * voiced)[0].cpu().double().numpy()

    return track


def likeliest_bins(log_chances: np.ndarray) -> Tensor:
    """CREPE's Viterbi path through (frames, bins). torchcrepe's takes seconds to compile."""
    bins = np.arange(log_chances.shape[1])
    moves = np.maximum(_CREPE_REACH_BINS - np.abs(bins[:, None] - bins), 0)
    log_moves = np.log(moves / moves.sum(axis=0) + np.finfo(np.float32).tiny)  # (to, from)
    totals, came_from = log_chances[0], []
    for row in log_chances[1:]:
        came_from.append((ways := totals + log_moves).argmax(axis=1))
        totals = ways[bins, came_from[-1]] + row
    path = [totals.argmax()]
    for sources in reversed(came_from):
        path.append(sources[path[-1]])
    return torch.tensor(path[::-1])


def load_fcpe(device: torch.device) -> Tracker:
    torchfcpe = _import("torchfcpe")
    with _hushed():
        model = torchfcpe.spawn_bundled_infer_model(str(device))
    for layer in model.modules() if device.type == "cpu" else ():
        if isinstance(layer, nn.Conv1d):
            layer.forward = partial(_convolve_time_major, layer)  # type: ignore[method-assign]

    @torch.inference_mode()
    def track(audio: Samples) -> Track:
        # It prints a complaint about samples beyond full scale, where stdout is for results.
        audio = np.pad(audio.clip(-1, 1), (0, max(_FCPE_MIN_SAMPLES - len(audio), 0)))
        wave = torch.tensor(audio, dtype=torch.float32, device=device)[None, :, None]
        f0_hz = model.infer(wave, CONTENT_RATE_HZ, decoder_mode="local_argmax", threshold=0.006)
        return f0_hz.flatten().nan_to_num(0, 0, 0).cpu().double().numpy()

    return track


def _convolve_time_major(conv: nn.Conv1d, x: Tensor) -> Tensor:
    """The same result, from the layout in which a CPU is quickest."""
    if conv.kernel_size == (1,) and conv.groups == 1:
        return F.linear(x.mT, conv.weight[:, :, 0], conv.bias).mT
    image = x[:, :, None].contiguous(memory_format=torch.channels_last)
    padding = 0, int(conv.padding[0])
    return F.conv2d(image, conv.weight[:, :, None], conv.bias, 1, padding, 1, conv.groups)[:, :, 0]


def _import(package: str) -> Any:
    try:
        with _hushed():
            return importlib.import_module(package)
    except Exception as error:  # torchaudio built for another torch raises OSError and others
        raise ModelUnavailableError(
            "This pitch method needs the package {package}, which does not load ({cause}). Start "
            "with run.sh or go-web.bat, which install it, or choose another method.",
            package=package,
            cause=str(error).partition("\n")[0],
        ) from error


def _hushed() -> contextlib.ExitStack:
    stack = contextlib.ExitStack()
    stack.enter_context(contextlib.redirect_stdout(io.StringIO()))
    stack.enter_context(warnings.catch_warnings(action="ignore"))
    return stack
