"""Voices as the community shares them."""

import io
import zipfile


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    """Return a zip's bytes. A member is bytes or a path."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", compression, compresslevel=1) as archive:
        for name, source in members.items():
            archive.writestr(name, source if isinstance(source, bytes) else source.read_bytes())
    return packed.getvalue()


def lay_out(folder, members):
    for name, source in members.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(source if isinstance(source, bytes) else source.read_bytes())
    return folder
