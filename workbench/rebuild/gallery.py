"""What a rebuild puts in a figures folder: each notebook's outputs, the gallery and the claims ledger."""

import io
import json
import re
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

import pandas as pd

from analysis.errors import InputError
from analysis.placing import Changes
from analysis.typesetting import markdown_text, to_markdown
from analysis.writing import CAPTIONS, RECORD, Folder

GALLERY = "gallery"
INDEX_FILES = ("README.md", "claims.csv", "claims.md", CAPTIONS)
PAPERS, REPORT_NOTEBOOK = ("01_marchant_2023", "02_meder_2009"), "03_fit_your_study"
CLAIMS_NOTEBOOK = "08_claims"
Manifest = dict[str, dict[str, dict[str, str]]]
"""By notebook, then by name: the `kind`, `title` and `caption` of each figure and table."""

_CLAIM_COLUMNS = ["paper", "kind", "claim", "published", "ours", "people", "status", "rule"]
_KEY = """Each row is one published claim. [One notebook](../notebooks/08_claims.ipynb) checks them all,
with the papers' own settings. **Only recomputed statistics and model predictions test a finding.**
A pattern in copied data is read from
numbers that we took from the paper, so it checks our copy. A design or an identity could hardly fail.

- **reproduced**: our value meets the rule.
- **consistent**: it does not, but a value within the reading or rounding error of the data would.
- **differs**: neither.
- **bounded**: the statistic needs raw data, but the means and SEMs give it a floor, which it clears. That is no
  reproduction. The rule says whether the floor alone is significant.
- **needs raw data**: the claim cannot be checked from means.
- **not checkable**: the paper puts no number on it. The rule says what a check would take.

For a claim about direction, `ours` is the size of the model's effect and `people` is the size of theirs, both on a
scale from 0 to 1. The line between an effect and none is ours. A direction can hold where the size does not, so
compare the two.
"""


def subfolder(notebook: str) -> str:
    """Where in figures/ a notebook's outputs go, apart from a paper's own figures and tables."""
    return "report/" if notebook == REPORT_NOTEBOOK else f"{notebook}/"


def _placed(notebook: str, name: str) -> str:
    is_papers_own = notebook in PAPERS and re.fullmatch(r"\w+_(figure|table)\d+(\.\w+)?", name)
    return name if is_papers_own else subfolder(notebook) + name


def _item(name: str, entry: dict[str, str], read: Callable[[str], str]) -> str:
    caption, address = markdown_text(entry["caption"]), quote(name)
    if entry["kind"] == "figure":
        return f"![{caption}]({address}.png)\n\n{caption} [PDF]({address}.pdf)\n"
    if "/" in name:
        return f"{caption} [CSV]({address}.csv)\n"
    return f"{read(name + '.md')}\n[CSV]({address}.csv), [LaTeX]({address}.tex)\n"


def _gallery(manifest: Manifest, headings: dict[str, str], read: Callable[[str], str]) -> str:
    """The papers' own items first, then what each notebook adds."""
    contents, sections = [], []
    if CLAIMS_NOTEBOOK in manifest:
        contents.append("- [Claims ledger](claims.md): which of the papers' claims hold")

    def add(level: int, title: str, slug: str, body: str, is_listed: bool = True) -> None:
        # JupyterLab and GitHub make different ids from a heading, but both follow an anchor.
        slug = re.sub(r"\W+|_", "-", slug.lower())
        sections.append(f'<a id="{slug}"></a>\n\n{"#" * level} {markdown_text(title)}\n\n{body}')
        if is_listed:
            contents.append(f"{'  ' * (level - 2)}- [{markdown_text(title)}](#{slug})")

    for at_top in (True, False):
        for notebook, entries in manifest.items():
            names = [name for name in entries if ("/" not in name) == at_top and not name.endswith("_claims")]
            if names:
                more = ": more" if notebook in PAPERS and not at_top else ""
                origin = f"From [{markdown_text(notebook)}](../notebooks/{quote(notebook)}.ipynb).\n"
                add(2, headings[notebook] + more, f"from-{notebook}{more}", origin)
            for name in sorted(names) if at_top else names:
                add(3, entries[name].get("title", name), name, _item(name, entries[name], read), at_top)
    if REPORT_NOTEBOOK in manifest:
        contents.append("- [The report of a fit](report/report.html): download it, and open it in a browser")
    note = "\nMade by `causal-reasoning rebuild`. Each caption says what kind of data it shows.\n"
    return "\n".join(["# Figures and tables\n", *contents, note, *sections])


def _ledger(tables: list[pd.DataFrame]) -> dict[str, str]:
    """claims.csv and claims.md."""
    claims = pd.concat(tables)
    tally = claims.groupby(["kind", "status"], sort=False).size().unstack(fill_value=0, sort=False)
    parts = ["# Claims ledger\n", _KEY, to_markdown(tally, "The number of claims of each kind.")]
    for table in tables:
        shown = table.set_index(["kind", "claim"])[["status", "published", "ours", "people", "rule"]]
        parts += [f"## {table['paper'].iloc[0]}\n", to_markdown(shown, f"Data: {table['source'].iloc[0]}.")]
    return {
        "claims.csv": claims[_CLAIM_COLUMNS].to_csv(index=False, lineterminator="\n"),
        "claims.md": "\n".join(parts),
    }


def earlier_manifest(figures: Folder, kept: set[str]) -> Manifest:
    """The entries of the `kept` notebooks, which are not being rebuilt, after a check that their files are there."""
    written = {notebook: names for notebook, names in figures.record().items() if notebook in kept}
    advice = "Run rebuild without naming a notebook, to make everything again."
    for name in (name for names in written.values() for name in names):
        if not (figures.path / name).is_file():
            raise InputError(f"{figures.path / name} is missing. {advice}")
    try:
        captions = json.loads((figures.path / CAPTIONS).read_bytes()) if written else {}
        return {
            notebook: {
                name: {key: entry[key] for key in ("kind", "title", "caption")}
                for name, entry in captions[notebook].items()
            }
            for notebook in written
        }
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        raise InputError(f"{figures.path / CAPTIONS} is damaged or missing. {advice}") from None


def saved_files(notebook: str, folder: Path, published: bool) -> list[Path]:
    """What a notebook saved. Of a report, only the page is published: its tables have a row for each person."""
    if published and notebook == REPORT_NOTEBOOK:
        return list(folder.glob("report.html"))
    return [file for file in folder.rglob("*") if file.is_file() and file.name not in (CAPTIONS, RECORD)]


def lists_people(file: Path) -> bool:
    """Whether this is a table with a column of participants."""
    header = file.read_bytes().partition(b"\n")[0] if file.suffix == ".csv" else b""
    return b"participant" in header.lower().strip().split(b",")


def figure_changes(staged: dict[str, Path], figures: Folder, headings: dict[str, str]) -> Changes:
    """The files to write into `figures`, and those of earlier builds that nothing makes any more.

    `staged` holds each rebuilt notebook's output folder. Other notebooks in `headings` keep their entries.
    """
    manifest = earlier_manifest(figures, headings.keys() - staged)
    written: dict[str, dict[str, bytes]] = {notebook: {} for notebook in figures.record() if notebook not in headings}
    for notebook, source in staged.items():
        captions = json.loads((source / CAPTIONS).read_bytes()) if (source / CAPTIONS).exists() else {}
        made = saved_files(notebook, source, figures.published)
        if made:
            manifest[notebook] = {_placed(notebook, name): entry for name, entry in captions.items()}
        written[notebook] = {_placed(notebook, file.relative_to(source).as_posix()): file.read_bytes() for file in made}
    fresh = {name: content for files in written.values() for name, content in files.items()}

    def read(name: str) -> str:
        return (fresh[name] if name in fresh else (figures.path / name).read_bytes()).decode()

    manifest = dict(sorted(manifest.items()))
    texts = {"README.md": _gallery(manifest, headings, read), CAPTIONS: json.dumps(manifest, indent=1) + "\n"}
    if ledgers := [name for name in manifest.get(CLAIMS_NOTEBOOK, ()) if name.endswith("_claims")]:
        texts |= _ledger(
            [pd.read_csv(io.StringIO(read(f"{name}.csv")), dtype=str, na_filter=False) for name in ledgers]
        )
    return figures.changes(written | {GALLERY: {name: text.encode() for name, text in texts.items()}})
