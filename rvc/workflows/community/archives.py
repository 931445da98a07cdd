"""Taking the voices out of a stranger's zip."""

import lzma
import shutil
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path, PurePosixPath

from rvc.core.errors import VoiceError
from rvc.core.events import Progress, Report
from rvc.core.files import safe_name
from rvc.core.voice_library import VOICE_SUFFIXES
from rvc.core.voice_settings import SUFFIX as SETTINGS_SUFFIX

MAX_UNPACKED_GIGABYTES = 4
MAX_UNPACKED_FILES = 200
_ENDINGS = (*VOICE_SUFFIXES, ".index", SETTINGS_SUFFIX)
# Bytes to read at once. zipfile bounds its memory only for deflate, and bzip2 cannot be bounded.
_STEPS = {zipfile.ZIP_STORED: 1 << 20, zipfile.ZIP_DEFLATED: 1 << 20, zipfile.ZIP_LZMA: 1 << 12}
_NAMES_ARE_UTF8 = 0x800
_DAMAGE = (zipfile.BadZipFile, RuntimeError, EOFError, ValueError, zlib.error, lzma.LZMAError)


def unpack(source: Path, scratch: Path, report: Report) -> list[Path]:
    """Return the voices, indexes and saved settings in a zip, as files under `scratch`."""
    with source.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                return _extract(archive, source, scratch, report)
        except _DAMAGE as error:
            raise _cannot_unpack(source, str(error)) from error


def landing_place(path: PurePosixPath, folder: Path, origin: str) -> Path:
    """Names are cleaned, so that no file can choose where it lands.

    Its own folder's name stays, since that may be all that says whose index or `model.pth` it is.
    """
    ending = next((each for each in (*_ENDINGS, ".zip") if path.name.lower().endswith(each)), "")
    stem = path.name[: len(path.name) - len(ending)]
    return folder / safe_name(path.parent.name or origin) / f"{safe_name(stem)}{ending}"


def _extract(archive: zipfile.ZipFile, source: Path, scratch: Path, report: Report) -> list[Path]:
    paths = {member: _path_of(member) for member in archive.filelist}
    wanted = {
        member: path
        for member, path in paths.items()
        if path.name.lower().endswith(_ENDINGS) and not path.name.startswith(".")
    }
    size = sum(member.file_size for member in wanted)
    if size > MAX_UNPACKED_GIGABYTES << 30 or len(wanted) > MAX_UNPACKED_FILES:
        raise VoiceError(
            "{name} unpacks to more than {gigabytes} GB or {files} files. Unpack it yourself and "
            "add the voice that you want.",
            name=source.name,
            gigabytes=MAX_UNPACKED_GIGABYTES,
            files=MAX_UNPACKED_FILES,
        )
    folders = {parent: number for number, parent in enumerate({p.parent for p in wanted.values()})}
    files: list[Path] = []
    for member, path in wanted.items():
        report(Progress("Unpacking", len(files), len(wanted)))
        if member.compress_type not in _STEPS or member.header_offset < 0:
            raise _cannot_unpack(source, zipfile.compressor_names.get(member.compress_type, "?"))  # type: ignore[attr-defined]
        target = landing_place(path, scratch / str(folders[path.parent]), source.stem)
        target.parent.mkdir(parents=True, exist_ok=True)
        with archive.open(member) as packed, target.open("wb") as file:
            shutil.copyfileobj(packed, file, _STEPS[member.compress_type])
        files.append(target)
    return files


def _path_of(member: zipfile.ZipInfo) -> PurePosixPath:
    name = member.filename
    if not member.flag_bits & _NAMES_ARE_UTF8:
        with suppress(UnicodeError):  # macOS writes UTF-8 without saying so.
            name = name.encode("cp437").decode()
    return PurePosixPath(name.replace("\\", "/"))


def _cannot_unpack(source: Path, cause: str) -> VoiceError:
    return VoiceError(
        "{name} cannot be unpacked ({cause}). Download it again, or unpack it yourself and add "
        "the .pth and .index files.",
        name=source.name,
        cause=cause,
    )
