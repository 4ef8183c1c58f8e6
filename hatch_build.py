"""Makes an editable install work in any folder, whatever letters its path holds."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class AsciiPath(BuildHookInterface):
    """Before 3.13, Python reads a .pth file in the locale's encoding, and cannot start if that fails."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable" and not self.root.isascii() and sys.version_info < (3, 13):
            # Hatchling must write some folder. It gets one that does not exist, and the real one is given in escapes.
            self.build_config.dev_mode_dirs[:] = ["/see-causal_reasoning.pth"]
            self.scratch = TemporaryDirectory()
            file = Path(self.scratch.name, "causal_reasoning.pth")
            file.write_text(f"import sys; sys.path.append({self.root!a})\n")
            build_data["force_include_editable"][str(file)] = file.name
