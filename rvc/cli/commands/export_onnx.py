"""`rvc export-onnx`."""

import argparse

from rvc.cli.console import Console
from rvc.cli.flags import Commands, absolute, add_command, add_voice_flag, given
from rvc.workflows.voices.onnx_export import ExportOnnx

ORDER = 70


def register(commands: Commands) -> None:
    parser = add_command(commands, "export-onnx", "Export an RVC voice to ONNX.", run)
    add_voice_flag(parser)
    parser.add_argument("-o", "--output", required=True, type=absolute, metavar="OUT.onnx")
    parser.add_argument(
        "--base-models", type=absolute, metavar="DIR", help="export the encoder and RMVPE there too"
    )


def run(options: argparse.Namespace, console: Console) -> None:
    task = ExportOnnx.of(**given(options, ExportOnnx))
    result = task.run(console.workspace, console.report)
    console.say(console.t("It matches torch to {snr:.0f} dB.", snr=result.snr_db))
    console.done(result)
