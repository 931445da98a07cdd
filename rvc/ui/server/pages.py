"""Serving a Gradio page beside the API, in each visitor's language."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import gradio as gr
from fastapi import FastAPI
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rvc.api.guard import LANGUAGE_COOKIE, language_of
from rvc.api.serving import serve
from rvc.core.confinement import Folders, confined
from rvc.core.errors import UnreachableError
from rvc.core.events import Report
from rvc.core.settings.server import ServerSettings
from rvc.core.workspace import Workspace
from rvc.jobs.interface import Jobs
from rvc.ui.page import CSS, THEME
from rvc.ui.server.quick_search import amended_scripts
from rvc.ui.server.uploads import awaited, drop_old_uploads, tidily, upload_folder
from rvc_i18n import LANGUAGES, speaking
from rvc_i18n.languages import ENGLISH

_SAY_LANGUAGE = '<script>Object.defineProperty(navigator, "language", {{value: "{tag}"}})</script>'
# Gradio reads all events for each component, which takes a second through Svelte's proxies. Svelte
# wraps only plain arrays.
_UNWRAP_EVENTS = (
    b"<script>Object.setPrototypeOf(gradio_config.dependencies, class extends Array {}.prototype)"
    b"</script>"
)
_YEAR_SECONDS = 365 * 24 * 3600
_REGIONS = {"zh": "zh-CN", "pt": "pt-BR"}

Build = Callable[[Jobs], gr.Blocks]


def serve_page(
    workspace: Workspace,
    settings: ServerSettings,
    build: Build,
    announce: Callable[[str], None],
    report: Report,
    is_service: bool = False,
) -> None:
    """A service is for other programs: it is confined as the API is, and comes without that."""
    uploads = os.path.realpath(upload_folder(workspace))
    # Around each event, Gradio would look for a plotting window and tabulate all earlier events.
    os.environ.update(MPLBACKEND="agg", GRADIO_ANALYTICS_CACHE_FREQUENCY=str(10**9))

    def add_pages(app: FastAPI, jobs: Jobs) -> None:
        app.state.opens_any_path = not (is_service or app.state.has_password)
        folders = None if app.state.opens_any_path else [*app.state.folders, uploads]
        pages = _Pages(build, jobs, app.router.default, folders)
        app.router.lifespan_context = pages.lifespan
        app.router.default = pages

    serve(workspace, settings, add_pages, announce, report, has_api=not is_service)


class _Pages:
    """English at /, and each other language under its code, built when it is first asked for.

    Gradio's own translation reaches only labels, and not HTML, errors or texts with values.
    """

    def __init__(self, build: Build, jobs: Jobs, not_found: ASGIApp, folders: Folders) -> None:
        self._build, self._jobs, self._not_found = build, jobs, not_found
        self._folders = folders
        self._pages: list[gr.Blocks] = []
        self._apps: dict[str, FastAPI] = {}
        self._building = asyncio.Lock()
        self._running = AsyncExitStack()

    @asynccontextmanager
    async def lifespan(self, _: FastAPI) -> AsyncIterator[None]:
        async with self._running:
            try:
                await self._app(ENGLISH)
            except Exception:  # uvicorn would end without a word.
                logging.getLogger(__name__).exception("Could not build the page")
                raise
            with suppress(UnreachableError):  # A broker may start later than its servers.
                drop_old_uploads(self._jobs.workspace, self._jobs.unfinished())
            yield
            # Gradio is about to delete these, and a job that waits goes on after a restart.
            uploads = [files for page in self._pages for files in page.temp_file_sets]
            kept = {file for files in uploads for file in files}
            with suppress(UnreachableError):  # Without the broker, any of them may be awaited.
                kept = awaited(kept, self._jobs.unfinished())
            for files in uploads:
                files -= kept

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        folder = scope["path"].removeprefix("/").partition("/")[0]
        if folder == "api":
            return await self._not_found(scope, receive, send)
        if scope["path"] == "/" and (elsewhere := _to_own_language(HTTPConnection(scope))):
            return await elsewhere(scope, receive, send)
        language = folder if folder in LANGUAGES else ENGLISH
        if script := amended_scripts().get(scope["path"].removeprefix(f"/{language}")):
            return await Response(script, media_type="text/javascript")(scope, receive, send)
        app = self._apps.get(language) or await self._app(language)
        if scope["path"] in ("/", f"/{language}/"):
            scope, send = _with_scripts(language, scope, send)
        if scope["path"].endswith("/gradio_api/upload"):
            receive = tidily(receive)
        with speaking(language), confined(self._folders):
            await app(scope, receive, send)

    async def _app(self, language: str) -> FastAPI:
        async with self._building:
            if language not in self._apps:
                # Gradio's queue starts in here, so every handler inherits both.
                with speaking(language), confined(self._folders):
                    app = await run_in_threadpool(self._mounted, language)
                    await self._running.enter_async_context(app.router.lifespan_context(app))
                self._apps[language] = app
        return self._apps[language]

    def _mounted(self, language: str) -> FastAPI:
        app = FastAPI(openapi_url=None)
        self._pages.append(page := self._build(self._jobs))
        # Its own thousand looks a second at an empty queue take a fifteenth of a core.
        page._queue.sleep_when_free, page._queue.progress_update_sleep_when_free = 0.02, 0.1
        gr.mount_gradio_app(
            app,
            page,
            "/" if language == ENGLISH else f"/{language}",
            allowed_paths=[str(self._jobs.workspace.output)],
            theme=THEME,
            css=CSS,
            footer_links=[],
            ssr_mode=False,
            run_history=False,
        )
        return app


def _to_own_language(connection: HTTPConnection) -> RedirectResponse | None:
    """The switch asks for /?language=CODE, which is then remembered."""
    chosen = connection.query_params.get("language")
    wanted = chosen if chosen in LANGUAGES else language_of(connection)
    place = "/" if wanted == ENGLISH else f"/{wanted}/"
    if wanted == chosen:
        response = RedirectResponse(place)
        response.set_cookie(LANGUAGE_COOKIE, wanted, _YEAR_SECONDS)
        return response
    with_query = "?".join(filter(None, [place, connection.url.query]))
    return None if wanted == ENGLISH else RedirectResponse(with_query)


def _with_scripts(language: str, scope: Scope, send: Send) -> tuple[Scope, Send]:
    """Gradio's own words follow the browser's language, which it reads before it adds `head`."""
    script = _SAY_LANGUAGE.format(tag=_REGIONS.get(language, language)).encode()
    plain = [header for header in scope["headers"] if header[0] != b"accept-encoding"]

    async def amended(event: Message) -> None:
        if "body" in event:
            page = event["body"].replace(b"<head>", b"<head>" + script, 1)
            event["body"] = page.replace(b"</head>", _UNWRAP_EVENTS + b"</head>", 1)
        elif event["type"] == "http.response.start":
            del MutableHeaders(scope=event)["content-length"]
        await send(event)

    return {**scope, "headers": plain}, amended
