"""Runs inside a kernel, and notes whether its notebook reads any data that did not come with the project.

What is made from such data may hold participants' ids, so `rebuild` keeps it out of the folders that git tracks.
"""

import os
import sys
import sysconfig
from pathlib import Path
from typing import Any

from analysis import DATA
from analysis.writing import digest

BUNDLED = DATA / "bundled.sha256"
_OTHER_SOURCES = {
    "causal_reasoning.dataframe": "a DataFrame",
    "urllib.Request": "a URL",
    "sqlite3.connect": "a database",
}
_CODE_AND_FONTS = {".py", ".pyc", ".jinja", ".ttf", ".ttc", ".otf", ".afm"}
_LIBRARY_FOLDERS = {"site-packages", "dist-packages", "matplotlib", ".matplotlib"}
_SYSTEM = ("/proc", "/sys", "/dev", "/etc", "/private/etc", "/usr/share", "/usr/lib", sysconfig.get_path("stdlib"))


def start(note: str, scratch: str) -> None:
    """From now on, write the name of any such data into the file `note`. Files under `scratch` are our own."""
    bundled = {line.split()[0] for line in BUNDLED.read_text().splitlines()} if BUNDLED.exists() else set()
    not_data = [Path(folder).resolve() for folder in (*_SYSTEM, scratch)]
    seen = set()

    def is_foreign(file: Path) -> bool:
        if file.suffix.lower() in _CODE_AND_FONTS or _LIBRARY_FOLDERS & set(file.parts) or not file.is_file():
            return False
        if any(file.is_relative_to(folder) for folder in not_data):
            return False
        return not (file.is_relative_to(DATA) and digest(file.read_bytes()) in bundled)

    def listen(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _OTHER_SOURCES:
            Path(note).write_text(_OTHER_SOURCES[event], encoding="utf-8")
        elif event == "open" and not isinstance(arguments[0], int):
            file, is_read = Path(os.fsdecode(arguments[0])).resolve(), not arguments[2] & (os.O_WRONLY | os.O_CREAT)
            if is_read and file not in seen:
                seen.add(file)  # first, because reading it to check it comes back here
                if is_foreign(file):
                    Path(note).write_text(file.name, encoding="utf-8")

    sys.addaudithook(listen)
