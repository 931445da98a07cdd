"""The API as one application, to which the app adds its pages."""

import os

from fastapi import Depends, FastAPI
from fastapi.security import HTTPBearer
from pydantic import BaseModel

from rvc import __version__
from rvc.api import jobs, live, presets, takes, voices, work
from rvc.api.context import ApiContext
from rvc.api.errors import Failure, answer_errors
from rvc.api.guard import HEALTH_ROUTE, Guard
from rvc.core.confinement import Folders
from rvc.core.environment import INDEX_FOLDERS, SEPARATOR_FOLDERS, VOICE_FOLDERS, named_places
from rvc.core.events import Report, silent
from rvc.core.settings.server import ServerSettings
from rvc.core.workspace import BUNDLED, Workspace
from rvc.jobs.runner import JobRunner


class Health(BaseModel):
    status: str = "ok"
    version: str = __version__


def create_app(
    runner: JobRunner, settings: ServerSettings, report: Report = silent, has_api: bool = True
) -> FastAPI:
    """Without the API it answers only /health, and whatever is added to it."""
    app = FastAPI(
        title="RVC Studio",
        version=__version__,
        openapi_url=f"{jobs.PREFIX}/openapi.json" if has_api else None,
        docs_url=f"{jobs.PREFIX}/docs",
        redoc_url=None,
        swagger_ui_oauth2_redirect_url=None,
        responses={"4XX": {"model": Failure}, "5XX": {"model": Failure}},
    )
    app.state.context = ApiContext(runner, settings)
    app.state.has_password, app.state.opens_any_path = bool(settings.password), False
    app.state.folders = _folders(runner.workspace, settings)
    app.add_middleware(Guard, settings=settings, folders=app.state.folders, report=report)
    answer_errors(app)

    @app.get(HEALTH_ROUTE, tags=["health"])
    async def health() -> Health:
        """Needs no password."""
        return Health()

    if not has_api:
        return app
    token = Depends(HTTPBearer(auto_error=False))  # for the description: the guard checks it
    for router in (voices.router, work.router, jobs.router, presets.router, takes.router):
        app.include_router(router, dependencies=[token])
    app.include_router(live.router)
    return app


def _folders(workspace: Workspace, settings: ServerSettings) -> Folders:
    # The workspace's own folders may be links to another disk.
    own = (workspace.root, workspace.weights, workspace.logs, workspace.assets, workspace.output)
    named = named_places(*VOICE_FOLDERS, *INDEX_FOLDERS, *SEPARATOR_FOLDERS)
    return [os.path.realpath(each) for each in (*own, *named, *settings.allow_folder, BUNDLED)]
