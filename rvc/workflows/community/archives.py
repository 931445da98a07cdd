"""Taking the voices out of a stranger's zip."""

import lzma
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from rvc.core.errors import VoiceError
from rvc.core.files import safe_name
from rvc.core.voice_library import VOICE_SUFFIXES
from rvc.core.voice_settings import SUFFIX as SETTINGS_SUFFIX

MAX_UNPACKED_GIGABYTES = 4
MAX_UNPACKED_FILES = 200
_ENDINGS = (*VOICE_SUFFIXES, ".index", SETTINGS_SUFFIX)
# Bytes to read at once. zipfile bounds its memory only for deflate, and bzip2 cannot be bounded.
_STEPS = {zipfile.ZIP_STORED: 1 << 20, zipfile.ZIP_DEFLATED: 1 << 20, zipfile.ZIP_LZMA: 1 << 12}
_NAMES_ARE_UTF8 = 0x800
# What Windows writes names in. A short name reads as well in the rarer ones, which need a sign.
_CODE_PAGES, _RARER_CODE_PAGES = ["gbk", "cp932", "cp866", "cp850"], ["cp949", "big5"]
_DAMAGE = (zipfile.BadZipFile, RuntimeError, EOFError, ValueError, zlib.error, lzma.LZMAError)


class Unpacker:
    """Unpacks only what is needed now, since a folder of zips may be larger than the free disk."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._members: dict[Path, tuple[Path, zipfile.ZipInfo]] = {}
        self._unpacked: set[Path] = set()

    def files_in(self, source: Path) -> list[Path]:
        """Return where a zip's voices, indexes and saved settings will lie once they are taken."""
        with _opened(source) as archive:
            wanted = _wanted(archive, source)
        home = self._scratch / str(len(self._members))
        folders = {parent: str(n) for n, parent in enumerate({p.parent for p in wanted.values()})}
        members = {
            landing_place(path, home / folders[path.parent], source.stem): (source, member)
            for member, path in wanted.items()
        }
        self._members |= members
        return list(members)

    def take(self, *files: Path | None) -> None:
        """Unpack those of the files that are in a zip, in place of the ones taken before."""
        for earlier in self._unpacked.difference(files):
            self._unpacked.remove(earlier)
            earlier.unlink()
        for file in files:
            if file in self._members and file not in self._unpacked:
                source, member = self._members[file]
                file.parent.mkdir(parents=True, exist_ok=True)
                with _opened(source) as archive, file.open("wb") as target:
                    shutil.copyfileobj(archive.open(member), target, _STEPS[member.compress_type])
                self._unpacked.add(file)


def landing_place(path: PurePosixPath, folder: Path, origin: str) -> Path:
    """Names are cleaned, so that no file can choose where it lands.

    Its own folder's name stays, since that may be all that says whose index or `model.pth` it is.
    """
    ending = next((each for each in (*_ENDINGS, ".zip") if path.name.lower().endswith(each)), "")
    stem = path.name[: len(path.name) - len(ending)]
    return folder / safe_name(path.parent.name or origin) / f"{safe_name(stem)}{ending}"


@contextmanager
def _opened(source: Path) -> Iterator[zipfile.ZipFile]:
    with source.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                yield archive
        except _DAMAGE as error:
            raise _cannot_unpack(source, str(error)) from error


def _wanted(archive: zipfile.ZipFile, source: Path) -> dict[zipfile.ZipInfo, PurePosixPath]:
    paths = _paths_of(archive.filelist, source.stem)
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
    for member in wanted:
        if member.compress_type not in _STEPS or member.header_offset < 0:
            raise _cannot_unpack(source, zipfile.compressor_names.get(member.compress_type, "?"))  # type: ignore[attr-defined]
    return wanted


def _paths_of(members: list[zipfile.ZipInfo], title: str) -> dict[zipfile.ZipInfo, PurePosixPath]:
    names = {member: member.filename for member in members}
    unstated = {
        member: member.orig_filename.encode("cp437")
        for member in members
        if not (member.flag_bits & _NAMES_ARE_UTF8 or member.filename.isascii())
    }
    encoding = _encoding_of(b"\n".join(unstated.values()), title)
    names |= {member: name.decode(encoding, "replace") for member, name in unstated.items()}
    return {member: PurePosixPath(name.replace("\\", "/")) for member, name in names.items()}


def _encoding_of(names: bytes, title: str) -> str:
    """The zip's own name, where the names inside repeat it, settles what a guess cannot."""
    with suppress(UnicodeError):  # macOS writes UTF-8 without saying so.
        names.decode()
        return "utf-8"
    for encoding in (*_CODE_PAGES, *_RARER_CODE_PAGES):
        if not title.isascii() and title in names.decode(encoding, "replace"):
            return encoding
    from charset_normalizer import from_bytes

    guess = from_bytes(names, cp_isolation=_CODE_PAGES).best()
    return guess.encoding if guess else "cp437"


def _cannot_unpack(source: Path, cause: str) -> VoiceError:
    return VoiceError(
        "{name} cannot be unpacked ({cause}). Download it again, or unpack it yourself and add "
        "the .pth and .index files.",
        name=source.name,
        cause=cause,
    )
