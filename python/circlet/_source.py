"""Reading a model, and getting its bytes back to send it to another process."""

import io
import os
import zipfile
from pathlib import Path

from circlet import _native

Source = str | os.PathLike[str] | bytes | bytearray | memoryview


class ModelFile:
    def __init__(self, source: Source) -> None:
        self._origin: bytes | Path
        if isinstance(source, bytes | bytearray | memoryview):
            self._origin = bytes(source)  # Copies only what could change.
            self.native = _native.Model.view(self._origin)
        else:
            os.stat(source)  # For Python's own errors, such as FileNotFoundError.
            self._origin = Path(source).absolute()
            self.native = _native.Model.load(os.fsencode(source))

    def content(self) -> bytes:
        if isinstance(self._origin, bytes):
            return self._origin
        if self._origin.is_dir():
            return _zip_folder(self._origin)
        return self.native.content() or self._origin.read_bytes()


def _zip_folder(folder: Path) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", strict_timestamps=False) as archive:
        for path in sorted(folder.rglob("*")):
            if path.is_file():
                archive.write(path, path.relative_to(folder))
    return content.getvalue()
