"""The live WebSocket. It checks what comes in, and relays it to a process that converts."""

import asyncio
import json
from concurrent.futures import CancelledError
from contextlib import suppress

import numpy as np
from fastapi import APIRouter, WebSocket, WebSocketDisconnect

from rvc.core.errors import BusyError, RvcError, SettingsError
from rvc.core.events import Event, Progress
from rvc.core.settings.live import LiveSettings
from rvc.jobs.live_pool import LivePool, LiveProcess
from rvc.jobs.live_protocol import (
    MAX_MESSAGE_BYTES,
    Check,
    Start,
    audio_message,
    check_listed,
    parse_request,
)
from rvc.jobs.placement import Placement
from rvc_i18n import t
from rvc_infer.live.check import SoundCheck

ROUTE = "/api/v1/live"
MAX_CONNECTIONS = 2
_SEND_WITHIN_SECONDS = 30


router = APIRouter()
_connections: set[WebSocket] = set()


@router.websocket(ROUTE)
async def live(socket: WebSocket) -> None:
    await socket.accept()
    try:
        await _serve(socket)
    except RvcError as error:
        with suppress(WebSocketDisconnect, RuntimeError):
            await socket.send_json({"type": "error", "text": t(error.message)})
    except (WebSocketDisconnect, TimeoutError):
        pass
    finally:
        _connections.discard(socket)
    with suppress(WebSocketDisconnect, RuntimeError):
        await socket.close()


async def _serve(socket: WebSocket) -> None:
    first = await asyncio.wait_for(_receive(socket), _SEND_WITHIN_SECONDS)
    request = parse_request(first) if isinstance(first, str) else None
    if not isinstance(request, Start | Check):
        raise SettingsError("The first message must be of the type start.")
    if request.type != "prepare":
        if len(_connections) >= MAX_CONNECTIONS:
            raise BusyError("Live conversion is already running twice. Stop one of them first.")
        _connections.add(socket)
    if isinstance(request, Check):
        return await _check(socket, request)
    jobs = socket.app.state.context.jobs
    check_listed(request.voice, jobs.workspace)
    placement = Placement.on(request.device, "live")
    if request.type == "start":
        await _Relay(socket).run(jobs.live, placement, str(first))
    elif not _connections:  # Loading would take time from a voice that is playing.
        jobs.live.prepare(placement, str(first))


async def _check(socket: WebSocket, request: Check) -> None:
    steps: list[Event] = []
    check = SoundCheck(request.sample_rate, request.sample_rate, steps.append)
    await socket.send_json({"type": "ready", "block_ms": 0, "look_ahead_ms": 0})
    while not check.is_done:
        while steps:
            if isinstance(step := steps.pop(0), Progress):
                await socket.send_json({"type": "progress", "text": t(step.stage)})
        content = await asyncio.wait_for(_receive(socket), _SEND_WITHIN_SECONDS)
        if isinstance(content, bytes):
            played = check.hear(np.frombuffer(content, "<f4"))
            if played is not None:
                await socket.send_bytes(audio_message(0, played))
    gain_db = LiveSettings.of(**request.settings).input_gain_db
    verdict = await asyncio.to_thread(check.verdict, request.outputs, request.output, gain_db)
    findings = [
        {"code": each.code, "text": t(each.message), "status": each.status}
        for each in verdict.findings
    ]
    await socket.send_json({"type": "checked", "findings": findings, "settings": verdict.settings})


class _Relay:
    def __init__(self, socket: WebSocket) -> None:
        self.is_ready = False
        self._socket, self._loop = socket, asyncio.get_running_loop()
        self._has_failed = False
        self._ended: asyncio.Future[None] = self._loop.create_future()

    async def run(self, pool: LivePool, placement: Placement, start: str) -> None:
        process = pool.open(placement, start, self)
        directions = [asyncio.create_task(self._inward(process)), self._ended]
        try:
            ended, _ = await asyncio.wait(directions, return_when=asyncio.FIRST_COMPLETED)
            await asyncio.gather(*ended)
        finally:
            for direction in directions:
                direction.cancel()
            process.close()
            # Stop must also stop a download, or a load that hangs.
            if self.is_ready or self._has_failed:
                pool.keep(process)
            else:
                process.end()

    def deliver(self, content: str | bytes | None) -> None:
        if not self._ended.done():
            with suppress(RuntimeError, CancelledError):  # The server is ending.
                asyncio.run_coroutine_threadsafe(self._outward(content), self._loop).result()

    async def _inward(self, process: LiveProcess) -> None:
        while True:
            try:
                content = await _receive(self._socket)
            except RvcError as error:  # such as a number that is still being typed
                await self._socket.send_json({"type": "notice", "text": t(error.message)})
                continue
            if isinstance(content, str) or self.is_ready:
                await asyncio.wrap_future(process.send(content))

    async def _outward(self, content: str | bytes | None) -> None:
        try:
            if content is None:
                raise RvcError(
                    "Live conversion ended unexpectedly, perhaps for lack of memory. Start it "
                    "again."
                )
            if isinstance(content, bytes):
                return await self._socket.send_bytes(content)
            kind = json.loads(content)["type"]
            self.is_ready |= kind == "ready"
            self._has_failed |= kind == "error"
            await self._socket.send_text(content)
            if kind == "error":
                raise WebSocketDisconnect
        except Exception as error:  # for `run` to raise
            if not self._ended.done():
                self._ended.set_exception(error)


async def _receive(socket: WebSocket) -> str | bytes:
    event = await socket.receive()
    if event["type"] == "websocket.disconnect":
        raise WebSocketDisconnect
    content: str | bytes = event["bytes"] if event.get("text") is None else event["text"]
    if len(content) > MAX_MESSAGE_BYTES or (isinstance(content, bytes) and len(content) % 4):
        raise SettingsError("Send audio as whole float32 samples, in messages of at most 1 MB.")
    if isinstance(content, str):
        parse_request(content)
    return content
