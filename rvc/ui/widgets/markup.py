"""Small pieces of HTML. Every text that goes in is escaped."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Literal

from rvc.core.text import printable

Tone = Literal["hint", "notice", "error", "success"]


def text(content: object) -> str:
    return escape(printable(str(content)))


def paragraph(content: str, tone: Tone = "hint") -> str:
    role = {"error": ' role="alert"', "success": ' role="status"'}.get(tone, "")
    return f'<p class="rvc-{tone}"{role}>{text(content)}</p>'


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    head = "".join(f"<th>{text(heading)}</th>" for heading in headings)
    body = "".join(f"<tr>{''.join(f'<td>{text(cell)}</td>' for cell in row)}</tr>" for row in rows)
    return f'<div class="rvc-table"><table><tr>{head}</tr>{body}</table></div>'
