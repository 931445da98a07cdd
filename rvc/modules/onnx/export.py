"""The original's `export_onnx`."""

from rvc.core.paths import StrPath
from rvc.workflows.voices import onnx_export as ours


def export_onnx(ModelPath: StrPath, ExportedPath: StrPath) -> str:
    ours.export_onnx(ModelPath, ExportedPath)
    return "Finished"
