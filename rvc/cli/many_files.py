"""Running a task that gives a result per file."""

from collections import Counter

from rvc.cli.console import Console
from rvc.core.events import Event, Outcome
from rvc.core.task import Task
from rvc.core.workspace import Workspace
from rvc.workflows.many_files import with_worded_notes
from rvc_i18n import Message, mark

_STATUSES = {
    "converted": mark("Converted"),
    "separated": mark("Separated"),
    "skipped": mark("Skipped"),
    "failed": mark("Failed"),
}
_COUNTS = {
    "converted": mark("{count} converted"),
    "separated": mark("{count} separated"),
    "skipped": mark("{count} skipped"),
    "failed": mark("{count} failed"),
}


def run_many(task: Task, workspace: Workspace, console: Console) -> int:
    """Return the exit code, which is 1 if any file failed."""

    def report(event: Event) -> None:
        if isinstance(event, Outcome):
            status = console.t(_STATUSES[event.data["status"]])
            for note in map(Message.from_json, event.data["notes"]):
                console.say(f"{event.data['name']}: {status}. {console.t(note)}")
        console.report(event)

    result = task.run(workspace, report)
    files = with_worded_notes(result["files"])
    counts = Counter(file["status"] for file in files)
    tally = (console.t(_COUNTS[status], count=count) for status, count in counts.items())
    console.say(", ".join(tally))
    console.result(result | {"files": files}, "\n".join(result["outputs"]))
    return 1 if counts["failed"] else 0
