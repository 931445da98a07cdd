"""What a vocoder is. Its plain `forward` always works, and acceleration is optional."""

from collections.abc import Callable, Sequence
from typing import Any

from torch import Tensor, nn

from rvc_infer.kinds.rvc.config import SynthesizerConfig
from rvc_infer.weights import NORMED_IN_HIFIGAN, Shapes

# Gives standard normal noise, shaped like its argument.
Draw = Callable[[Tensor], Tensor]


class Vocoder(nn.Module):
    """It is the synthesizer's `dec`, and its tensors have the names that voice files give them."""

    mark = "dec."  # how the names of some tensors begin that it has and others lack
    margin_frames = 32  # how far its latent and excitation reach into the sound, at the most
    noises = 1  # how many values of noise `excite` takes for each sample
    draws_noise = False  # between its layers too
    normed = NORMED_IN_HIFIGAN  # a pattern for the layers that have weight norm in files
    is_strict = False  # It has look-alikes, so an extra tensor or an odd rate refuses the file.

    def __init__(self, config: SynthesizerConfig) -> None:
        super().__init__()
        self.hop = config.hop

    @staticmethod
    def read_config(shapes: Shapes, listed: Sequence[Any] | None) -> dict[str, Any]:
        """Give its fields of SynthesizerConfig. `listed` is the file's config, if it has one."""
        raise NotImplementedError

    def excite(self, f0_hz: Tensor | None, noise: Tensor) -> Tensor | None:
        """Turn (batch, frames) pitch and standard normal noise into (batch, 1, samples)."""
        raise NotImplementedError

    def forward(self, latent: Tensor, excitation: Tensor | None, speaker: Tensor) -> Tensor:
        """Turn (batch, latent, frames) into (batch, 1, frames * hop) audio."""
        raise NotImplementedError

    def sound(self, *inputs: Any, draw: Draw | None) -> Tensor:
        """As `forward`, for a caller that has noise for the vocoders which take it inside."""
        return self(*inputs)

    def render(
        self,
        latent: Tensor,
        excitation: Tensor | None,
        speaker: Tensor,
        frames: range,
        draw: Draw | None = None,
    ) -> Tensor:
        """Return the audio of `frames`, from (frames, latent) and a (samples,) excitation."""
        start, stop = max(frames.start - self.margin_frames, 0), frames.stop + self.margin_frames
        if excitation is not None:
            excitation = excitation[None, None, start * self.hop : stop * self.hop]
        audio = self.sound(latent[start:stop].T[None], excitation, speaker, draw=draw)
        return audio[0, 0, (frames.start - start) * self.hop :][: len(frames) * self.hop]
