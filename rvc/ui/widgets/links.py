"""Messages as HTML, in which the address of a failed download can be clicked."""

from collections.abc import Iterator

from rvc.ui.widgets.markup import Tone, paragraph, text
from rvc_i18n import Message, t


def linked_paragraph(said: Message, tone: Tone) -> str:
    html = paragraph(t(said), tone)
    for shown in map(text, set(_addresses(said))):
        html = html.replace(shown, f'<a href="{shown}" target="_blank" rel="noopener">{shown}</a>')
    return html


def _addresses(said: Message) -> Iterator[str]:
    """Only those of our own catalogue: an address in a user's text stays text."""
    for name, value in said.values.items():
        if isinstance(value, Message):
            yield from _addresses(value)
        elif name == "urls":
            yield from value.split(" + ")
