"""What a rebuild puts in a figures folder: each notebook's outputs, the gallery and the claims ledger."""

import io
import json
import re
from pathlib import Path
from urllib.parse import quote

import pandas as pd

from analysis.errors import InputError
from analysis.output.folders import CAPTIONS, RECORD, Folder, as_json
from analysis.output.tables import Layout, markdown_text
from workbench.rebuild.published import NOTEBOOK_RECORD

GALLERY = "gallery"
INDEX_FILES = ("README.md", CAPTIONS, NOTEBOOK_RECORD)
PAPERS, REPORT_NOTEBOOK = ("01_marchant_2023", "02_meder_2009"), "03_fit_your_study"
CLAIMS_NOTEBOOK = "08_claims"
Manifest = dict[str, dict[str, dict[str, str]]]
"""By notebook, then by name: the `kind`, `title` and `caption` of each figure and table."""

_CLAIM_COLUMNS = ["paper", "kind", "claim", "published", "ours", "people", "status", "rule"]
_KEY = """Each row is one published claim. [One notebook](../notebooks/08_claims.ipynb) checks them all with the
papers' own settings, and opens with what it finds. **Only recomputed statistics and model predictions test a finding.**
A pattern in copied data is read from numbers that we took from the paper, so it checks our copy. A design or an
identity could hardly fail.

- **reproduced**: our value meets the rule.
- **direction only**: the model's effect runs the way that the paper says, but is less than half of people's, or more
  than twice. The papers claim no more than the direction for these.
- **consistent**: our value is not the printed one, but one within the reading or rounding error of the data would be.
- **bounded**: the F value needs raw data, but the means and SEMs give it a floor, which it clears. That is no
  reproduction, and a low floor is no failure. F₀ is what F would be if a person's ratings were uncorrelated.
- **needs raw data**: the claim cannot be checked from means.
- **not checkable**: the paper leaves out what a check would take.
- **differs**: our value breaks the rule.

For a claim in words, `ours` is the size of the model's effect and `people` is the size of theirs, both on a scale from
0 to 1. An effect is above .01, and about equal is within .05. We drew those lines, knowing the values.
"""


def subfolder(notebook: str) -> str:
    """Where in figures/ a notebook's outputs go, apart from a paper's own figures and tables."""
    return "report/" if notebook == REPORT_NOTEBOOK else f"{notebook}/"


def _placed(notebook: str, name: str) -> str:
    is_papers_own = notebook in PAPERS and re.fullmatch(r"\w+_(figure|table)\d+(\.\w+)?", name)
    return name if is_papers_own else subfolder(notebook) + name


def _item(name: str, entry: dict[str, str]) -> str:
    caption, address = markdown_text(entry["caption"]), quote(name)
    if entry["kind"] == "figure":
        return f"![{caption}]({address}.png)\n\n{caption} [PDF]({address}.pdf)\n"
    if "/" in name:
        return f"{caption} [CSV]({address}.csv)\n"
    forms = {"PDF": "pdf", "CSV": "csv", "LaTeX": "tex", "Markdown": "md"}
    links = ", ".join(f"[{form}]({address}.{suffix})" for form, suffix in forms.items())
    return f"![{caption}]({address}.png)\n\n{links}\n"


def _gallery(manifest: Manifest, headings: dict[str, str]) -> str:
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
                add(2, headings.get(notebook, notebook) + more, f"from-{notebook}{more}", origin)
            for name in sorted(names) if at_top else names:
                add(3, entries[name].get("title", name), name, _item(name, entries[name]), at_top)
    if REPORT_NOTEBOOK in manifest:
        contents.append("- [The report of a fit](report/report.html): download it, and open it in a browser")
    note = "\nMade by `causal-reasoning rebuild`. Each caption says what kind of data it shows.\n"
    return "\n".join(["# Figures and tables\n", *contents, note, *sections])


def _ledger(tables: list[pd.DataFrame]) -> dict[str, str]:
    """claims.csv and claims.md."""
    claims = pd.concat(tables)
    tally = claims.groupby(["kind", "status"], sort=False).size().unstack(fill_value=0, sort=False)
    parts = ["# Claims ledger\n", _KEY, Layout(tally).markdown("The number of claims of each kind.")]
    for table in tables:
        shown = table.set_index(["kind", "claim"])[["status", "published", "ours", "people", "rule"]]
        parts += [f"## {table['paper'].iloc[0]}\n", Layout(shown).markdown(f"Data: {table['source'].iloc[0]}.")]
    return {
        "claims.csv": claims[_CLAIM_COLUMNS].to_csv(index=False, lineterminator="\n"),
        "claims.md": "\n".join(parts),
    }


def earlier_manifest(figures: Folder, rebuilt: set[str]) -> Manifest:
    """The entries of the notebooks that are not being rebuilt."""
    kept = figures.record().keys() - rebuilt - {GALLERY}
    try:
        captions = json.loads((figures.path / CAPTIONS).read_bytes()) if kept else {}
        return {
            notebook: {
                name: {key: entry[key] for key in ("kind", "title", "caption")}
                for name, entry in captions[notebook].items()
            }
            for notebook in kept
        }
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        advice = "Restore it, or run rebuild without naming a notebook, to make everything again."
        raise InputError(f"{figures.path / CAPTIONS} is damaged or missing. {advice}") from None


def staged_files(notebook: str, folder: Path, published: bool) -> dict[str, bytes]:
    """What a notebook saved, by its place among the figures.

    Of a report, only the page is published: its tables have a row for each person.
    """
    made = folder.glob("report.html") if published and notebook == REPORT_NOTEBOOK else folder.rglob("*")
    files = {
        _placed(notebook, file.relative_to(folder).as_posix()): file.read_bytes()
        for file in made
        if file.is_file() and file.name not in (CAPTIONS, RECORD)
    }
    names = [name for name in staged_captions(notebook, folder) if name.endswith("_claims")]
    if notebook == CLAIMS_NOTEBOOK and names:
        tables = [pd.read_csv(io.BytesIO(files[f"{name}.csv"]), dtype=str, na_filter=False) for name in names]
        files |= {name: text.encode() for name, text in _ledger(tables).items()}
    return files


def staged_captions(notebook: str, folder: Path) -> dict[str, dict[str, str]]:
    captions = json.loads((folder / CAPTIONS).read_bytes()) if (folder / CAPTIONS).exists() else {}
    return {_placed(notebook, name): entry for name, entry in captions.items()}


def index_files(manifest: Manifest, notebooks: dict[str, dict[str, str]]) -> dict[str, bytes]:
    """The gallery, the captions and the record of the notebooks."""
    manifest = dict(sorted(manifest.items()))
    headings = {name: entry["heading"] for name, entry in notebooks.items()}
    contents = _gallery(manifest, headings).encode(), as_json(manifest), as_json(dict(sorted(notebooks.items())))
    return dict(zip(INDEX_FILES, contents, strict=True))
