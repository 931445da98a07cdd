"""Gradio's script, with a quicker search for a component.

It walks the page's thousand components for every input and output of every event, which is half
the work of loading the page. A script that is not recognised is served as it is.
"""

import re
from functools import cache
from pathlib import Path

from gradio.routes import BUILD_PATH_LIB

_SEARCH = re.compile(
    rb"function (\w+)\((\w),(\w)\)\{if\(\2\.id===\3\)return \2;if\(\2\.children\).+?return null\}"
)
# The way to a component is checked each time, since parts of the page are drawn anew.
_REMEMBERING_SEARCH = rb"""
const rvcWays = new Map();
function rvcNoteWays(node, way) {
  if (!rvcWays.has(node.id)) rvcWays.set(node.id, way);
  node.children?.forEach((child, at) => rvcNoteWays(child, [...way, at]));
}
function \1(root, id) {
  if (id == null) return null;
  const follow = () => rvcWays.get(id)?.reduce((node, at) => node?.children?.[at], root);
  const known = follow();
  if (known && known.id === id) return known;
  rvcWays.clear();
  rvcNoteWays(root, []);
  return follow() ?? null;
}
"""


@cache
def amended_scripts() -> dict[str, bytes]:
    """By their addresses below the page."""
    scripts = {
        f"/assets/{path.name}": _SEARCH.subn(_REMEMBERING_SEARCH, path.read_bytes(), 1)
        for path in Path(BUILD_PATH_LIB).glob("core-*.js")
    }
    return {address: script for address, (script, is_found) in scripts.items() if is_found}
