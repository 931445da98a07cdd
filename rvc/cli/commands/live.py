"""`rvc live`: change a voice between two sound devices."""

import argparse
import signal
from contextlib import suppress
from dataclasses import asdict
from typing import TYPE_CHECKING

from rvc.cli.console import Console
from rvc.cli.flags import Commands, absolute, add_command, add_settings, given
from rvc.core.audio.encode import CONVERTED_TAG, format_of, write_audio
from rvc.core.audio.spool import Spool
from rvc.core.events import Progress
from rvc.core.files import check_writable
from rvc.core.settings.live import LiveSettings, live_settings
from rvc.core.task import Task

if TYPE_CHECKING:
    from rvc_infer.live.desktop import Meters

ORDER = 60


def register(commands: Commands) -> None:
    parser = add_command(commands, "live", "Change your voice as you speak. Ctrl+C ends it.", run)
    parser.add_argument("-m", "--voice", default="demo", help="a name or a file (default: demo)")
    parser.add_argument("--list-devices", action="store_true", help="show the sound devices")
    for flag in ("--input-device", "--output-device"):
        parser.add_argument(flag, metavar="DEVICE", help="its number, or words from its name")
    parser.add_argument("--record", type=absolute, metavar="FILE", help="save what is played")
    parser.add_argument("--seconds", type=float, metavar="N", help="end after this long")
    add_settings(parser, Task, ["device"])
    add_settings(
        parser.add_argument_group("conversion"),
        LiveSettings,
        live_settings("adjustable", "fixed"),
        bare_values={"auto_pitch": "speech"},
    )


def run(options: argparse.Namespace, console: Console) -> None:
    from rvc_infer.live.desktop import find_sound_device, run_between
    from rvc_infer.live.session import Session
    from rvc_infer.runtime import Runtime

    if options.list_devices:
        return _list_devices(console)
    source = find_sound_device(options.input_device, "input")
    sink = find_sound_device(options.output_device, "output")
    if options.record:
        format_of(options.record)
        check_writable(options.record)
    runtime = Runtime.of(options.workspace, Task.of(**given(options, Task)).device)
    settings = given(options, LiveSettings)
    session = Session(options.voice, settings, (source.rate, sink.rate), runtime, console.report)
    session.recording = Spool(sink.rate) if options.record else None
    summary = {"block_ms": round(1000 * session.block_seconds), "delay_ms": 0, "dropouts": 0}

    def show(meters: "Meters") -> None:
        summary.update(delay_ms=round(1000 * meters.delay_seconds), dropouts=meters.dropouts)
        detail = console.t(
            "in {heard:4.0f} dB, out {played:4.0f} dB, delay {delay_ms} ms, dropouts {dropouts}",
            heard=meters.block.input_db,
            played=meters.block.output_db,
            **summary,
        )
        console.report(Progress("Live:", detail=detail))

    route = f"{source.name} → {sink.name}"
    console.say(console.t("{route}, in blocks of {ms} ms", route=route, ms=summary["block_ms"]))
    for name in ("SIGTERM", "SIGHUP"):  # A closed terminal must not cost the recording.
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            run_between(session, source, sink, show, options.seconds)
    finally:
        if session.recording:
            write_audio(options.record, session.recording, comment=CONVERTED_TAG)
    console.result(summary | {"dropped_blocks": session.dropped_blocks}, str(options.record or ""))
    return None


def _list_devices(console: Console) -> None:
    from rvc_infer.live.desktop import list_sound_devices

    devices = list_sound_devices()
    lines = [
        f"{each.number:3}{'*' if each.is_default else ' '} {each.name} ({each.host}): "
        f"{each.inputs} in, {each.outputs} out, {each.rate} Hz"
        for each in devices
    ]
    console.result({"devices": list(map(asdict, devices))}, "\n".join(lines) or "No sound devices.")
