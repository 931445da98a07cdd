"""Which clips are trained on, in which order, and which are held out."""

import hashlib
from collections.abc import Sequence

import numpy as np

from rvc_train.experiment.clips import Clip

_BUCKET_FRAMES = 100
_HELD_OUT_SHARE = 0.02
_MOST_HELD_OUT = 8
_FEWEST_TO_SPARE_ONE = 3
_WORTH_HEARING_FRAMES = 200


def choose_held_out(clips: Sequence[Clip], earlier: Sequence[str]) -> list[Clip]:
    """Keep an earlier choice, so that the distances of all saves can be compared."""
    if kept := [clip for name in earlier for clip in clips if clip.name == name]:
        return kept if len(kept) < len(clips) else []
    if len(clips) < _FEWEST_TO_SPARE_ONE:
        return []

    def order(clip: Clip) -> tuple[bool, bytes]:
        return clip.frames < _WORTH_HEARING_FRAMES, hashlib.sha256(
            ascii(clip.name).encode()
        ).digest()

    count = min(max(round(len(clips) * _HELD_OUT_SHARE), 1), _MOST_HELD_OUT)
    return sorted(clips, key=order)[:count]


def epoch_batches(clips: Sequence[Clip], size: int, seed: int, epoch: int) -> list[list[Clip]]:
    """Batch clips of like length, so that little is padding. A bucket repeats to fill its last."""
    random = np.random.default_rng([seed, epoch])
    buckets: dict[int, list[Clip]] = {}
    for clip in clips:
        buckets.setdefault((clip.frames - 1) // _BUCKET_FRAMES, []).append(clip)
    batches = []
    for _, bucket in sorted(buckets.items()):
        order = np.resize(random.permutation(len(bucket)), (-(-len(bucket) // size), size))
        batches += [[bucket[place] for place in row] for row in order]
    return [batches[place] for place in random.permutation(len(batches))]
