"""Running a task that gives a result per file."""

from rvc.cli.console import Console
from rvc.core.events import Event, Outcome
from rvc.workflows.convert.batch import ConvertBatch
from rvc.workflows.many_files import STATUSES, FileResult
from rvc.workflows.separation import Separate
from rvc_i18n import mark

_COUNTS = {
    "converted": mark("{count} converted"),
    "separated": mark("{count} separated"),
    "skipped": mark("{count} skipped"),
    "failed": mark("{count} failed"),
}


def run_many(task: ConvertBatch | Separate, console: Console) -> int:
    """Return the exit code, which is 1 if any file failed."""

    def report(event: Event) -> None:
        if isinstance(event, Outcome):
            file = FileResult(**event.data)
            for note in file.notes:
                console.say(f"{file.name}: {console.t(STATUSES[file.status])}. {console.t(note)}")
        console.report(event)

    result = task.run(console.workspace, report)
    tally = (console.t(_COUNTS[status], count=count) for status, count in result.counts.items())
    console.say(", ".join(tally))
    facts = {"outputs": result.outputs, "files": [file.worded() for file in result.files]}
    console.result(facts, "\n".join(map(str, result.outputs)))
    return 1 if result.counts["failed"] else 0
