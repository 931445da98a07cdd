"""The live WebSocket. It checks what comes in, and relays it to a process of its own."""

import asyncio
import json
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import BinaryIO, cast

from fastapi import APIRouter, WebSocket, WebSocketDisconnect

from rvc.core.confinement import allowed_folders, as_environment
from rvc.core.errors import BusyError, RvcError, SettingsError
from rvc.core.processes import ProcessId, start_module
from rvc.core.workspace import Workspace
from rvc.jobs.live_protocol import (
    MAX_MESSAGE_BYTES,
    Start,
    check_listed,
    parse_request,
    read_frame,
    write_frame,
)
from rvc.jobs.placement import Placement
from rvc_i18n import current_language, t

ROUTE = "/api/v1/live"
MAX_CONNECTIONS = 2
_START_WITHIN_SECONDS = 30
_SAVE_WITHIN_SECONDS = 20


router = APIRouter()
_connections: set[WebSocket] = set()


@router.websocket(ROUTE)
async def live(socket: WebSocket) -> None:
    await socket.accept()
    _connections.add(socket)
    try:
        if len(_connections) > MAX_CONNECTIONS:
            raise BusyError("Live conversion is already running twice. Stop one of them first.")
        await _Relay(socket, socket.app.state.context.workspace).run()
    except RvcError as error:
        with suppress(WebSocketDisconnect, RuntimeError):
            await socket.send_json({"type": "error", "text": t(error.message)})
    except (WebSocketDisconnect, TimeoutError):
        pass
    finally:
        _connections.discard(socket)
    with suppress(WebSocketDisconnect, RuntimeError):
        await socket.close()


class _Relay:
    def __init__(self, socket: WebSocket, workspace: Workspace) -> None:
        self._socket, self._workspace = socket, workspace
        self._is_ready = False
        # Pipes block, and only threads wait on them everywhere.
        self._pipes = ThreadPoolExecutor(2)

    async def run(self) -> None:
        first = await asyncio.wait_for(self._receive(), _START_WITHIN_SECONDS)
        start = parse_request(first) if isinstance(first, str) else None
        if not isinstance(start, Start):
            raise SettingsError("The first message must be of the type start.")
        check_listed(start.voice, self._workspace)
        placement, app = Placement.on(start.device, "live"), ProcessId.of()
        process = start_module(
            "rvc.jobs.live_worker",
            [placement.device, str(app.pid), str(app.started)],
            placement.environment(self._workspace)
            | as_environment(allowed_folders())
            | {"RVC_LANGUAGE": current_language()},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        to_worker, from_worker = cast(BinaryIO, process.stdin), cast(BinaryIO, process.stdout)
        directions = [
            asyncio.create_task(self._inward(to_worker, first)),
            asyncio.create_task(self._outward(from_worker)),
        ]
        try:
            ended, _ = await asyncio.wait(directions, return_when=asyncio.FIRST_COMPLETED)
            ended.pop().result()
        finally:
            for direction in directions:
                direction.cancel()
            threading.Thread(target=self._end, args=[process]).start()

    async def _inward(self, pipe: BinaryIO, first: str | bytes) -> None:
        await self._pass_on(pipe, first)
        while True:
            try:
                content = await self._receive()
            except RvcError as error:  # such as a number that is still being typed
                await self._socket.send_json({"type": "notice", "text": t(error.message)})
                continue
            if isinstance(content, str) or self._is_ready:
                await self._pass_on(pipe, content)

    async def _pass_on(self, pipe: BinaryIO, content: str | bytes) -> None:
        with suppress(OSError):  # The other direction tells of a worker that has gone.
            await asyncio.wrap_future(self._pipes.submit(write_frame, pipe, content))

    async def _outward(self, pipe: BinaryIO) -> None:
        while (
            content := await asyncio.wrap_future(self._pipes.submit(read_frame, pipe))
        ) is not None:
            if isinstance(content, bytes):
                await self._socket.send_bytes(content)
                continue
            kind = json.loads(content)["type"]
            self._is_ready |= kind == "ready"
            await self._socket.send_text(content)
            if kind == "error":
                return
        raise RvcError(
            "Live conversion ended unexpectedly, perhaps for lack of memory. Start it again."
        )

    async def _receive(self) -> str | bytes:
        event = await self._socket.receive()
        if event["type"] == "websocket.disconnect":
            raise WebSocketDisconnect
        content: str | bytes = event["bytes"] if event.get("text") is None else event["text"]
        if len(content) > MAX_MESSAGE_BYTES or (isinstance(content, bytes) and len(content) % 4):
            raise SettingsError("Send audio as whole float32 samples, in messages of at most 1 MB.")
        if isinstance(content, str):
            parse_request(content)
        return content

    def _end(self, process: subprocess.Popen[bytes]) -> None:
        """Closing its input lets a worker save a recording. One still loading has none."""
        if self._is_ready:
            with suppress(OSError, subprocess.TimeoutExpired):
                process.communicate(timeout=_SAVE_WITHIN_SECONDS)
        if process.poll() is None:
            ProcessId.of(process.pid).kill_tree()
        process.wait()
        self._pipes.shutdown()
        for pipe in filter(None, (process.stdin, process.stdout)):
            with suppress(OSError):
                pipe.close()
