"""The one list of stages, which every conversion runs, of a file or live."""

from rvc_infer.stages.denoise import Denoise
from rvc_infer.stages.effects import Effects
from rvc_infer.stages.gate import NoiseGate
from rvc_infer.stages.high_pass import HighPass
from rvc_infer.stages.loudness import FollowLoudness
from rvc_infer.stages.melody import FillGaps, PitchFile, Transpose
from rvc_infer.stages.stage import AudioStage, PitchStage
from rvc_infer.stages.tune import Tune

# Each says at which `place` it runs. Within a place, they run in this order.
STAGES: list[type[AudioStage | PitchStage]] = [
    HighPass,
    Denoise,
    FillGaps,
    Tune,
    Transpose,
    PitchFile,
    NoiseGate,
    FollowLoudness,
    Effects,
]
