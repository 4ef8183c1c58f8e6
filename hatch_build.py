"""Makes an editable install work in any folder, whatever letters its path holds."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class AsciiPath(BuildHookInterface):
    """Python reads a .pth file in the locale's encoding, and cannot start if that fails. So ours is plain ASCII."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            self.scratch = TemporaryDirectory()
            file = Path(self.scratch.name, "causal_reasoning.pth")
            file.write_text(f"import sys; sys.path.append({self.root!a})\n")
            build_data["force_include_editable"][str(file)] = file.name
