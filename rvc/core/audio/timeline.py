"""Decoding a sound track as a player does: every sample at its time, and damage as silence."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rvc.core.audio.media import MediaInfo, not_audio, opened, start_of
from rvc.core.audio.spool import BLOCK_SAMPLES, Samples

# Timestamps jitter, most in what browsers record. A step larger than this is a real gap.
_JITTER_SECONDS = 0.05
_BROWSER_JITTER_SECONDS = 0.1
# In these, a clock that jumps further than this has been reset, and players go straight on.
_RESETTING = ("mpeg", "mpegts", "ogg")
_RESET_SECONDS = 10
_LONGEST_OVERLAP_SECONDS = 1
_MOST_ERRORS_IN_A_ROW = 1000


class Timeline:
    def __init__(self, info: MediaInfo) -> None:
        self._info = info
        self.damaged_at: float | None = None  # in seconds; known once it has been read

    def seconds(self, limit: float) -> float:
        """Return its real length, or any length past the limit."""
        total = 0.0
        for gap_seconds, frame in self._frames():
            if (total := total + gap_seconds + frame.samples / frame.sample_rate) > limit:
                break
        return total

    def blocks(self, channels: int) -> Iterator[Samples]:
        """Yield (samples, channels) at the file's first rate. `channels` is its own, or 2."""
        pieces, length = [], 0
        for piece in self._pieces(channels):
            pieces.append(piece)
            if (length := length + len(piece)) >= BLOCK_SAMPLES:
                yield np.concatenate(pieces)
                pieces, length = [], 0
        if pieces:
            yield np.concatenate(pieces)

    def _pieces(self, channels: int) -> Iterator[Samples]:
        import av

        def converted(frame: Any) -> Iterator[Samples]:
            for each in resampler.resample(frame) if resampler else ():
                plane: Any = each.planes[0]
                samples = np.frombuffer(plane, np.float32, each.samples * channels)
                yield samples.reshape(-1, channels)

        rate, resampler, shape, overlap = self._info.rate, None, None, 0
        for gap_seconds, frame in self._frames():
            # Files that were joined, and broadcasts, change their rate and channels midway.
            if shape != (shape := (frame.format.name, frame.layout.name, frame.sample_rate)):
                yield from converted(None)
                layout = frame.layout if frame.layout.nb_channels == channels else f"{channels}c"
                resampler = av.AudioResampler("flt", layout, rate)
            gap = round(gap_seconds * rate)
            for left in range(gap, 0, -BLOCK_SAMPLES):
                yield np.zeros((min(left, BLOCK_SAMPLES), channels), np.float32)
            overlap, frame.pts = overlap - min(gap, 0), None
            for samples in converted(frame):
                yield samples[overlap:]
                overlap = max(overlap - len(samples), 0)
        yield from converted(None)

    def _frames(self) -> Iterator[tuple[float, Any]]:
        """Yield each frame with the silence before it, which is negative for an overlap."""
        info, position = self._info, 0.0
        is_browsers = info.container in ("matroska", "asf") and not info.has_video
        jitter = _BROWSER_JITTER_SECONDS if is_browsers else _JITTER_SECONDS
        # Sound that runs ahead is cut only to stay with a picture.
        earliest = -_LONGEST_OVERLAP_SECONDS if info.has_video else -jitter
        latest = _RESET_SECONDS if info.container in _RESETTING else np.inf
        with opened(info.path) as media:
            zero, is_exact = start_of(media), info.has_video
            for frame in self._decoded(media):
                if frame is None:
                    self.damaged_at = position if self.damaged_at is None else self.damaged_at
                    is_exact = True
                    continue
                gap = 0 if frame.time is None else frame.time - zero - position
                if not earliest <= gap <= latest or not (position or info.has_video or is_exact):
                    zero, gap = zero + gap, 0
                gap, is_exact = gap if is_exact or abs(gap) > jitter else 0, False
                if gap and info.container == "flac" and self.damaged_at is None:
                    self.damaged_at = position  # Its clock has no gaps, so frames were lost.
                position += gap + frame.samples / frame.sample_rate
                yield gap, frame
        if not position and self.damaged_at is not None:
            raise not_audio(info.path)

    def _decoded(self, media: Any) -> Iterator[Any]:
        """None stands for a part that cannot be decoded."""
        import av

        track, errors = media.streams.audio[self._info.track], 0
        while errors < _MOST_ERRORS_IN_A_ROW:
            try:
                for packet in media.demux(track):
                    try:
                        yield from (each for each in packet.decode() if each.sample_rate)
                        errors = 0
                    except av.FFmpegError:
                        yield None
                return
            except (av.FFmpegError, IndexError):  # the latter for a stream that appears midway
                errors += 1
                yield None
