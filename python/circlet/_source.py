"""Reading a model, and getting its bytes back to send it to another process."""

import io
import os
import zipfile

from circlet import _native

Source = str | os.PathLike[str] | bytes | bytearray | memoryview


class ModelFile:
    def __init__(self, source: Source, map_file: bool = False) -> None:
        if isinstance(source, bytes | bytearray | memoryview):
            self.native = _native.Model.view(bytes(source))  # Copies only what could change.
        elif isinstance(source, str | os.PathLike):
            os.stat(source)  # For Python's own errors, such as FileNotFoundError.
            self.native = _native.Model.load(os.fsencode(source), bool(map_file))
        else:
            raise TypeError(f"expected a model's path or bytes, but got {type(source).__name__}")

    def content(self) -> bytes:
        """The model as it was loaded. An nnpackage is an archive of just the files that it uses."""
        files = self.native.files()
        if "" in files:
            return files[""]
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            for name, data in files.items():
                archive.writestr(zipfile.ZipInfo(name), data)
        return content.getvalue()
