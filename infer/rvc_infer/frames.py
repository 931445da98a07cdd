"""The clock that every stage shares: 16 kHz audio, cut into frames of 10 ms."""

CONTENT_RATE_HZ = 16_000
FRAMES_PER_SECOND = 100
FRAME_SAMPLES = CONTENT_RATE_HZ // FRAMES_PER_SECOND
# Live blocks are multiples of a step.
STEPS_PER_SECOND = 50
STEP_SECONDS = 1 / STEPS_PER_SECOND

# A content encoder gives one vector for every two frames, each from 25 ms of audio.
CONTENT_HOP_SAMPLES = 2 * FRAME_SAMPLES
CONTENT_WINDOW_SAMPLES = 400


def content_frames(samples: int) -> int:
    return (samples - CONTENT_WINDOW_SAMPLES) // CONTENT_HOP_SAMPLES + 1
