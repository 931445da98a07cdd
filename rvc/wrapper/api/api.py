"""The original's application, for `uvicorn rvc.wrapper.api.api:app`."""

import atexit

from rvc.api.app import create_app
from rvc.api.serving import chosen_password
from rvc.core.environment import load_env
from rvc.core.settings.server import ServerSettings
from rvc.core.workspace import Workspace
from rvc.jobs.runner import JobRunner
from rvc.wrapper.api.inference import router

load_env()
_settings = ServerSettings(password=chosen_password())
_jobs = JobRunner(Workspace.locate(), max_waiting=_settings.max_queue)
atexit.register(_jobs.close)

app = create_app(_jobs, _settings)
app.include_router(router)
