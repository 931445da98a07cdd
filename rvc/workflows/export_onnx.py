"""Exporting a voice, and the base models that other players need beside it, to ONNX."""

from pathlib import Path
from typing import Any, ClassVar

from rvc.core.errors import SettingsError, VoiceError
from rvc.core.events import Progress, Report, silent
from rvc.core.files import StrPath, check_writable, copy_file, digest
from rvc.core.task import Task
from rvc.core.voice_info import VoiceInfo
from rvc.core.voice_library import find_voice
from rvc.core.workspace import Workspace
from rvc.workflows.voice_tools import check_is_rvc


class ExportOnnx(Task):
    kind: ClassVar[str] = "export-onnx"
    lane: ClassVar[str] = "export"

    voice: str
    output: Path
    base_models: Path | None = None  # the folder for the encoder and RMVPE, if they are wanted
    device: str = "cpu"

    def run(self, workspace: Workspace, report: Report) -> dict[str, Any]:
        path = find_voice(self.voice, workspace)
        if self.output.suffix.lower() != ".onnx":
            raise SettingsError("End the name {name} in .onnx.", name=self.output.name)
        check_is_rvc(path)
        report(Progress("Loading the voice"))
        from rvc.infer.classic.voice_file import VoiceFile
        from rvc.infer.loading import load_voice
        from rvc.infer.onnx.export import export_voice

        info = load_voice(path, device="cpu", workspace=workspace).info
        if path.suffix.lower() == ".onnx":
            raise VoiceError(
                "{name} cannot be exported: only RVC voices in .pth or .safetensors files can. "
                "Train one, or add one that you downloaded.",
                name=info.name,
            )
        check_writable(self.output)
        index = self.output.with_suffix(".index")
        is_shared = any(
            self.output.with_suffix(other).exists() for other in (".pth", ".safetensors")
        )
        is_replaced = self.output.exists() and info.index and not is_shared
        if (
            index.exists()
            and not is_replaced
            and not (info.index and digest(index) == digest(info.index))
        ):
            raise VoiceError(
                "{path} is another voice's index. Export under another name.", path=index
            )
        agreements = self._export_base_models(info, workspace, report) if self.base_models else {}
        snr_db = export_voice(VoiceFile.read(path), path.name, self.output, report)
        outputs = [self.output, *agreements]
        if info.index and index.resolve() != info.index.resolve():
            copy_file(info.index, index)
            outputs.append(index)
        worst_db = min([snr_db, *agreements.values()])
        return {"outputs": list(map(str, outputs)), "snr_db": round(worst_db, 1)}

    def _export_base_models(
        self, info: VoiceInfo, workspace: Workspace, report: Report
    ) -> dict[Path, float]:
        import torch

        from rvc.core.base_models import RMVPE
        from rvc.infer.classic.renderer import encoder_name
        from rvc.infer.classic.voice_file import STANDARD_ENCODER
        from rvc.infer.content import RVC_DEPTH
        from rvc.infer.nets.config import FEATURE_WIDTHS
        from rvc.infer.onnx.export import export_encoder, export_rmvpe
        from rvc.infer.pitch.rmvpe import RmvpeTracker
        from rvc.infer.runtime import Runtime

        assert self.base_models and info.version
        runtime, depth = (
            Runtime(workspace, torch.device("cpu"), compact=False),
            RVC_DEPTH[info.version],
        )
        rmvpe = RMVPE.fetch(workspace, report)
        encoder = runtime.encoder(encoder_name(info, None), depth, "exact", report)
        # The names that other players look for.
        family = "vec" if info.encoder == STANDARD_ENCODER else info.encoder
        encoder_file = (
            self.base_models / f"{family}-{FEATURE_WIDTHS[info.version]}-layer-{depth}.onnx"
        )
        rmvpe_file = self.base_models / "rmvpe.onnx"
        tracker = RmvpeTracker.load(rmvpe, runtime.device, torch.float32)
        return {
            encoder_file: export_encoder(encoder, info.version, encoder_file, report),
            rmvpe_file: export_rmvpe(tracker, rmvpe_file, report),
        }


def export_onnx(
    voice: StrPath,
    output: StrPath,
    *,
    base_models: StrPath | None = None,
    workspace: StrPath | None = None,
    report: Report = silent,
) -> Path:
    """Export an RVC voice, with its index beside it. `base_models` is a folder for those too."""
    task = ExportOnnx.of(voice=str(voice), output=output, base_models=base_models)
    task.run(Workspace.locate(workspace), report)
    return task.output
