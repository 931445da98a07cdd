"""Taking the voices out of a stranger's zip."""

import zipfile
from itertools import count
from pathlib import Path, PurePosixPath

from rvc.core.audio.folders import is_archive
from rvc.core.errors import RvcError, VoiceError
from rvc.core.events import Report, notice, silent
from rvc.core.paths import natural_key, numbered_names, safe_name
from rvc.core.zips import member_path, open_zip, unpack
from rvc.voices.library import VOICE_SUFFIXES, is_clutter
from rvc.voices.saved_settings import SUFFIX as SETTINGS_SUFFIX

MAX_UNPACKED_GIGABYTES = 4
MAX_UNPACKED_FILES = 200
_DEEPEST_NESTING = 3
# Weights shrink by a tenth in a zip, and only filler by this much.
_MOST_GROWTH, _SPARE_BYTES = 20, 50 << 20
_ENDINGS = (*VOICE_SUFFIXES, ".index", SETTINGS_SUFFIX, ".zip")
_OTHER_ARCHIVES = (".7z", ".rar", ".tar", ".gz", ".tgz", ".bz2", ".xz")


class Unpacker:
    """Unpacks only what is needed now, since a folder of zips may be larger than the free disk."""

    def __init__(self, scratch: Path, report: Report = silent) -> None:
        self._folders = (scratch / str(number) for number in count())
        self._report = report
        self._members: dict[Path, tuple[Path, zipfile.ZipInfo]] = {}
        self._unpacked: set[Path] = set()

    def files_in(self, source: Path) -> list[Path]:
        """Return where a zip's voices, indexes and saved settings will lie once they are taken."""
        if source.suffix.lower() in _OTHER_ARCHIVES:
            raise _is_no_zip(source.name)
        return self._list(source, _Allowance(source), 1)

    def take(self, *files: Path | None) -> None:
        """Unpack those of the files that are in a zip, in place of the ones taken before."""
        for earlier in self._unpacked.difference(files):
            self._unpacked.remove(earlier)
            earlier.unlink()
        for file in files:
            if file in self._members and file not in self._unpacked:
                self._unpack(file)
                self._unpacked.add(file)

    def leave_out(self, name: str, error: RvcError) -> None:
        self._report(notice("{name} was left out: {cause}", name=name, cause=error.message))

    def _unpack(self, file: Path) -> None:
        source, member = self._members[file]
        with open_zip(source, VoiceError) as archive:
            unpack(archive, member, file)

    def _list(self, source: Path, allowance: "_Allowance", depth: int) -> list[Path]:
        files = self._place(source, allowance)
        found = [file for file in files if file.suffix != ".zip"]
        for inner in (file for file in files if file.suffix == ".zip"):
            try:
                if depth == _DEEPEST_NESTING:
                    raise _is_no_zip(inner.name)
                self._unpack(inner)
                found += self._list(inner, allowance, depth + 1)
            except VoiceError as error:
                if allowance.is_spent:
                    raise
                self.leave_out(inner.name, error)
        return found

    def _place(self, source: Path, allowance: "_Allowance") -> list[Path]:
        with open_zip(source, VoiceError) as archive:
            paths = {each: member_path(each) for each in archive.filelist if not each.is_dir()}
        homes: dict[PurePosixPath, Path] = {}
        places: dict[str, Path] = {}  # without case, as Windows and macOS compare them
        for member, path in sorted(paths.items(), key=lambda pair: natural_key(pair[1])):
            if is_clutter(path.name) or "__MACOSX" in path.parts:
                continue
            if path.suffix.lower() in _OTHER_ARCHIVES:
                self.leave_out(path.name, _is_no_zip(path.name))
            elif path.name.lower().endswith(_ENDINGS):
                allowance.spend(member.file_size)
                home = homes.setdefault(path.parent, next(self._folders))
                wanted = landing_place(path, home, source.stem)
                numbered = map(wanted.with_stem, numbered_names(wanted.stem))
                place = next(each for each in numbered if str(each).casefold() not in places)
                places[str(place).casefold()], self._members[place] = place, (source, member)
        return list(places.values())


class _Allowance:
    """What a zip may still unpack to, with the zips inside it."""

    def __init__(self, source: Path) -> None:
        self._name, self._files = source.name, MAX_UNPACKED_FILES
        plausible = _MOST_GROWTH * source.stat().st_size + _SPARE_BYTES
        self._bytes = self._most_bytes = min(MAX_UNPACKED_GIGABYTES << 30, plausible)

    @property
    def is_spent(self) -> bool:
        return min(self._bytes, self._files) < 0

    def spend(self, size: int) -> None:
        self._bytes, self._files = self._bytes - size, self._files - 1
        if self.is_spent:
            is_huge = self._most_bytes - self._bytes > MAX_UNPACKED_GIGABYTES << 30
            raise VoiceError(
                "{name} unpacks to more than {gigabytes} GB or {files} files. Unpack it yourself "
                "and add the voice that you want.",
                name=self._name,
                gigabytes=MAX_UNPACKED_GIGABYTES if is_huge else round(self._most_bytes / 2**30, 2),
                files=MAX_UNPACKED_FILES,
            )


def is_packed(file: Path) -> bool:
    """A download may have lost its ending. A voice is a zip too, so it goes by its ending."""
    is_model = file.suffix.lower() in (*VOICE_SUFFIXES, ".pt", ".ckpt", ".npz")
    return is_archive(file) or (not is_model and zipfile.is_zipfile(file))


def landing_place(path: PurePosixPath, folder: Path, origin: str) -> Path:
    """Names are cleaned, so that no file can choose where it lands.

    Its own folder's name stays, since that may be all that says whose index or `model.pth` it is.
    """
    ending = next((each for each in _ENDINGS if path.name.lower().endswith(each)), "")
    stem = path.name[: len(path.name) - len(ending)]
    return folder / safe_name(path.parent.name or origin) / f"{safe_name(stem)}{ending}"


def _is_no_zip(name: str) -> VoiceError:
    return VoiceError("{name} cannot be opened here. Unpack it, and add what it holds.", name=name)
