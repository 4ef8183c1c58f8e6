"""Text for Markdown files. Apart from tables.py, so that the gallery need not load pandas."""

import html
import re


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*\[\]|$~]|(?<!\w)_|_(?!\w))", r"\\\1", html.escape(" ".join(text.split()), quote=False))
