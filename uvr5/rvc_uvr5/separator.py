"""What every architecture provides, and running one over audio of any length."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

import numpy as np

from rvc.core.audio.resample import fit_length
from rvc.core.audio.spool import Samples, Spool
from rvc.core.errors import SeparatorError
from rvc_uvr5.identify import plain

# Takes the share done, from 0 to 1. It may raise Stopped.
Advance = Callable[[float], None]

# Models differ in which stem comes first, so the voice is known by its name.
_VOICE_STEMS = "vocals vocal voice voices lead karaoke speech dry noreverb noecho nonoise".split()
_OTHER_STEMS = "instrumental other reverb echo noise".split()


class Separator(Protocol):
    sample_rate: int

    def voice(self, mix: Spool, advance: Advance) -> Spool:
        """Return the stereo stem that holds the voice, as long as the stereo mix."""


def find_voice_stem(stems: Sequence[str], model_name: str) -> str:
    by_word = {plain(stem): stem for stem in stems}
    for word in _VOICE_STEMS:
        if word in by_word:
            return by_word[word]
    raise SeparatorError(
        "{name} separates {stems}, and none of those is a voice. Choose a model for vocals.",
        name=model_name,
        stems=", ".join(stems),
    )


def is_voice_stem(stem: str, model_name: str) -> bool:
    """For a model that gives one stem: whether it is the voice, or else all but the voice."""
    return plain(stem) not in _OTHER_STEMS and bool(find_voice_stem([stem], model_name))


def overlap_add(
    mix: Spool,
    windows: Sequence[range],
    weights: Callable[[int], np.ndarray],
    separate: Callable[[Samples, Advance], Samples],
    advance: Advance,
) -> Iterator[Samples]:
    """Yield the weighted mean of separated windows. They are in order, and may pass either end."""
    total, weight = np.zeros((0, 2), np.float32), np.zeros((0, 1), np.float32)
    for number, window in enumerate(windows):

        def within(share: float, done: int = number) -> None:
            advance((done + share) / len(windows))

        within(0)
        before = max(-window.start, 0)
        piece = np.pad(mix.read(window.start, window.stop), ((before, 0), (0, 0)))
        piece = fit_length(piece, len(window))
        stem = fit_length(separate(piece, within), len(window)) if piece.any() else piece
        shape = weights(len(window)).astype(np.float32)[:, None]
        total = fit_length(total, len(window)) + stem * shape
        weight = fit_length(weight, len(window)) + shape
        final = windows[number + 1].start - window.start if window != windows[-1] else len(window)
        inside = slice(before, max(min(final, len(mix) - window.start), 0))
        yield np.asarray(total[inside] / np.maximum(weight[inside], 1e-12), np.float32)
        total, weight = total[final:], weight[final:]
