"""`rebuild`, on a copy of the package with tiny notebooks of its own."""

import os
import shutil
import signal
import subprocess
import sys
import time

import nbformat
import psutil
import pytest

from analysis import ROOT, InputError
from workbench.rebuild import command
from workbench.rebuild.notebooks import Notebook, assign_parameters

PARAMETERS = 'label = "x"\nflag = True\nrate = 0.5\ncount = 1\nscale = [0, 100]\noutput_dir = ""'
SAVE = """
import json, pathlib, sys, time
folder = pathlib.Path(output_dir)
folder.mkdir(parents=True)
(folder / "NAME.png").write_text(repr([label, flag, rate, scale, sys.executable]))
(folder / "NAME.pdf").write_text(str(time.time()))
(folder / "captions.json").write_text(json.dumps({"NAME": {"kind": "figure", "title": "One", "caption": "A figure."}}))
6 * 7
"""


def write_notebook(path, *cells, parameters=PARAMETERS, saves=None):
    sources = [parameters, SAVE.replace("NAME", saves or path.stem), *cells]
    node = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in sources])
    node.cells[0].metadata.tags = ["parameters"]
    node.metadata.kernelspec = {"name": "a-kernel-that-is-not-installed", "display_name": "Gone"}
    nbformat.write(node, path)
    return path


def new_project(folder):
    for package in ("analysis", "workbench"):
        shutil.copytree(ROOT / package, folder / package)
    (folder / "notebooks").mkdir()
    for name in ("one", "two"):
        write_notebook(folder / f"notebooks/{name}.ipynb")
    return folder


@pytest.fixture(scope="module")
def first_build(tmp_path_factory):
    project = new_project(tmp_path_factory.mktemp("built"))
    rebuild(project, "--publish")
    shutil.rmtree(project / "results")
    return project


@pytest.fixture
def project(first_build, tmp_path):
    """A project whose two notebooks have been published."""
    return shutil.copytree(first_build, tmp_path / "copy")


def start(project, *arguments, **options):
    words = [sys.executable, "-m", "analysis", "rebuild", *arguments]
    return subprocess.Popen(words, cwd=project, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)


def rebuild(project, *arguments, status=0, **options):
    process = start(project, *arguments, **options)
    printed = process.communicate()[0]
    assert process.returncode == status and "Traceback" not in printed, printed
    return printed


def published(project):
    return {file: file.read_bytes() for folder in ("figures", "notebooks") for file in (project / folder).rglob("*.*")}


def test_a_default_run_publishes_and_a_second_changes_nothing(project):
    first = published(project)
    assert repr(sys.executable) in (project / "figures/one/one.png").read_text()
    cells = nbformat.read(project / "notebooks/one.ipynb", 4).cells
    assert len(cells) == 2 and cells[1].outputs[0].data["text/plain"] == "42"
    rebuild(project)
    assert published(project) == first


def test_a_partial_run_keeps_the_others_and_drops_what_is_no_longer_made(project):
    write_notebook(project / "notebooks/one.ipynb", saves="renamed")
    rebuild(project, "one", "--publish")
    assert sorted(file.name for file in (project / "figures").rglob("*.png")) == ["renamed.png", "two.png"]
    assert "two.png" in (project / "figures/README.md").read_text()


def test_overrides_keep_their_types_and_never_publish(project):
    before, label = published(project), '007"\n{x}\\'
    rebuild(project, "-p", "label", label, "-p", "flag", "false", "-p", "rate", "1/4", "-p", "scale", "[0,7]")
    assert published(project) == before
    assert (
        (project / "results/rebuild/figures/one/one.png")
        .read_text()
        .startswith(repr([label, False, 0.25, [0, 7]])[:-1])
    )


def test_output_touches_nothing_else(project):
    before = published(project)
    rebuild(project, "--output", "elsewhere")
    assert published(project) == before and not (project / "results").exists()
    assert sorted(path.name for path in (project / "elsewhere").iterdir()) == ["figures", "notebooks"]
    assert "Choose another output folder" in rebuild(project, "--output", ".", "-p", "rate", "1", status=2)


@pytest.mark.parametrize(
    ("cell", "message"),
    [("1 / 0", "ZeroDivisionError"), ("sys.exit(0)", "sys.exit()"), ("import os; os._exit(0)", "kernel stopped")],
)
def test_a_failure_publishes_nothing(project, cell, message):
    write_notebook(project / "notebooks/two.ipynb", cell, "print('skipped')")
    before = published(project)
    printed = rebuild(project, status=1)
    assert message in printed and "two.failed.ipynb" in printed
    assert (project / "results/failed/two.failed.ipynb").exists()
    assert published(project) == before


def test_a_notebook_edited_during_the_build_is_kept(project):
    path = project / "notebooks/two.ipynb"
    write_notebook(path, f"pathlib.Path({str(path)!r}).write_text('edited')")
    assert "edited during the build" in rebuild(project, "two", "--publish")
    assert path.read_text() == "edited"


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.skipif(os.name == "nt", reason="On Windows, one process cannot send another these signals")
@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_leaves_no_kernel_and_no_change(project, interruption):
    write_notebook(project / "notebooks/two.ipynb", "pathlib.Path('started').touch(); import time; time.sleep(300)")
    # Under nohup, or in the background, a child would inherit the order to ignore Ctrl-C.
    before = published(project)
    process = start(
        project,
        "two",
        "--publish",
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        env=os.environ | {"PYTHONWARNINGS": "always:unclosed event loop"},
    )
    while not (project / "started").exists():
        assert process.poll() is None
        time.sleep(0.05)
    kernels = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(interruption)
    printed = process.communicate(timeout=60)[0]
    assert process.returncode == 130 and "Traceback" not in printed, printed
    assert "unclosed event loop" not in printed  # now and then, one ends in a traceback
    assert kernels and not any(map(is_alive, kernels))
    assert published(project) == before


def test_a_rebuild_removes_only_what_it_recorded(project):
    write_notebook(project / "notebooks/02_meder_2009.ipynb", saves="paper_figure2")
    rebuild(project, "meder", "--publish")
    assert (project / "figures/paper_figure2.png").exists()
    (mine := project / "figures/paper_figure2.tex").write_text("mine")
    write_notebook(project / "notebooks/02_meder_2009.ipynb", saves="renamed")
    (project / "notebooks/two.ipynb").unlink()
    rebuild(project, "meder", "--publish")
    assert not (project / "figures/two").exists()
    assert mine.read_text() == "mine" and not (project / "figures/paper_figure2.png").exists()


@pytest.mark.parametrize("name", ["figures/README.md", "figures/captions.json", "notebooks/one.ipynb"])
def test_a_strangers_file_stops_the_build_before_it_starts(project, name):
    write_notebook(project / "notebooks/two.ipynb", "pathlib.Path('started').touch()")
    (theirs := project / "theirs" / name).parent.mkdir(parents=True)
    theirs.write_text("{}")
    assert "will not be overwritten" in rebuild(project, "--output", "theirs", status=2)
    assert [file for file in (project / "theirs").rglob("*") if file.is_file()] == [theirs]
    assert theirs.read_text() == "{}" and not (project / "started").exists()


def test_a_clash_that_shows_only_afterwards_changes_nothing(project):
    write_notebook(project / "notebooks/one.ipynb", saves="new")
    (project / "figures/one/new.png").write_text("mine")
    before = published(project)
    assert "will not be overwritten" in rebuild(project, "one", "--publish", status=2)
    assert published(project) == before


def test_windows_line_ends_and_allowed_errors_are_kept_under_any_temporary_folder(project):
    path = write_notebook(project / "notebooks/two.ipynb", "1 / 0", r"print('a', end='\r\n')")
    node = nbformat.read(path, 4)
    node.cells[2].metadata.tags = ["raises-exception"]
    nbformat.write(node, path)
    (scratch := project / ("{x}" + "t" * 100)).mkdir()
    rebuild(project, "two", "--publish", env=os.environ | {"TMPDIR": str(scratch)})
    cells = nbformat.read(path, 4).cells
    assert len(cells) == 4 and cells[2].outputs[0].ename == "ZeroDivisionError"
    assert cells[3].outputs[0].text == "a\r\n"


def test_a_notebook_can_import_from_the_working_folder(project):
    (elsewhere := project / "elsewhere").mkdir()
    (elsewhere / "helper.py").write_text("ANSWER = 42")
    write_notebook(project / "notebooks/two.ipynb", "import helper; assert helper.ANSWER == 42")
    words = [sys.executable, "-m", "analysis", "rebuild", "two"]
    assert subprocess.run(words, cwd=elsewhere, env=os.environ | {"PYTHONPATH": str(project)}).returncode == 0


def test_only_notebooks_that_opt_in_are_run(project):
    scratch = write_notebook(project / "notebooks/Untitled.ipynb", parameters="x = 1 + 1")
    (project / "notebooks/Broken.ipynb").write_text("not JSON")
    before = scratch.read_bytes()
    assert "Rebuilt 2 notebook(s)" in rebuild(project)
    assert scratch.read_bytes() == before


def test_a_new_or_edited_notebook_writes_to_no_tracked_file(project):
    cell = "(folder / 'ids.csv').write_text('secret'.upper()); 'secret'.upper()"
    write_notebook(project / "notebooks/two.ipynb", cell)
    write_notebook(project / "notebooks/three.ipynb", cell)
    before = published(project)
    printed = rebuild(project)
    assert published(project) == before
    assert all(f'rebuild --publish "{name}"' in printed for name in ("two", "three")) and "one.ipynb" not in printed
    assert (project / "results/rebuild/figures/two/ids.csv").read_text() == "SECRET"


def test_only_code_counts_as_an_edit(tmp_path):
    path = write_notebook(tmp_path / "a.ipynb")
    code, node = Notebook.load(path).code, nbformat.read(path, 4)
    node.cells += [nbformat.v4.new_markdown_cell("Words"), nbformat.v4.new_code_cell("")]
    node.cells[1].source = node.cells[1].source.replace("\n", "\r\n")
    node.cells[1].execution_count, node.metadata.language_info = 7, {"name": "python", "version": "3.99"}
    path.write_bytes(nbformat.writes(node).replace("\n", "\r\n").encode())
    assert Notebook.load(path).code == code
    assert Notebook.load(write_notebook(path, parameters=PARAMETERS.replace("0.5", "0.6"))).code != code


def test_publishing_takes_no_other_values_and_a_missing_path_is_not_ours():
    with pytest.raises(InputError, match="neither -p nor --output"):
        command.rebuild(["start"], [("p_h", "0.3")], publish=True)
    for name in ("my/start.ipynb", "my/00_start.ipynb", "start.ipynb"):
        with pytest.raises(InputError, match="there is no"):
            command.find_notebooks([name])
    assert command.find_notebooks(["start", "00_start.ipynb"]) == [ROOT / "notebooks/00_start.ipynb"]


def test_a_pdf_that_is_not_the_recorded_one_is_restored(project):
    (project / "figures/one/one.pdf").write_bytes(b"")
    kept = (project / "figures/two/two.pdf").read_bytes()
    rebuild(project)
    assert float((project / "figures/one/one.pdf").read_text()) > 0
    assert (project / "figures/two/two.pdf").read_bytes() == kept


def test_an_edit_in_the_published_figures_is_kept_as_a_copy(project):
    whole = published(project)
    (project / "figures/one/one.png").write_text("edited")
    assert str(project / "results" / "replaced") in rebuild(project, "one")
    assert published(project)[project / "figures/one/one.png"] == whole[project / "figures/one/one.png"]
    assert (project / "results/replaced/figures/one/one.png").read_text() == "edited"


def test_a_users_startup_files_are_not_run(project):
    (startup := project / "ipython/profile_default/startup").mkdir(parents=True)
    (startup / "go.py").write_text("import os; os.chdir('/')")
    write_notebook(project / "notebooks/two.ipynb", "assert pathlib.Path('notebooks/two.ipynb').exists()")
    rebuild(
        project,
        "two",
        env=os.environ | {"IPYTHONDIR": str(project / "ipython"), "PYTHONSTARTUP": str(startup / "go.py")},
    )


def test_an_edited_output_is_the_users(project):
    rebuild(project, "one", "--output", "mine")
    rebuild(project, "one", "--output", "mine", "-p", "rate", "1")
    (project / "mine/figures/one/one.png").write_text("edited")
    assert "was changed since we wrote it" in rebuild(project, "one", "--output", "mine", status=2)
    assert (project / "mine/figures/one/one.png").read_text() == "edited"


def test_damage_to_the_published_figures_is_named_and_a_full_build_mends_it(project):
    whole = published(project)
    (project / "figures/captions.json").write_text("[1")
    assert "captions.json is damaged" in rebuild(project, "one", status=2)
    rebuild(project)
    assert published(project) == whole


def test_a_parameter_goes_only_to_notebooks_that_declare_it(tmp_path):
    paths = [write_notebook(tmp_path / "a.ipynb"), write_notebook(tmp_path / "b.ipynb", parameters="other = 1")]
    texts = Notebook.load(write_notebook(tmp_path / "c.ipynb", parameters="queries = ['A']"))
    assert assign_parameters([texts], [("queries", '["A | B=1, C=0"]')]) == [{"queries": ["A | B=1, C=0"]}]
    assert assign_parameters(list(map(Notebook.load, paths)), [("count", "3")]) == [{"count": 3}, {}]


@pytest.mark.parametrize(
    ("override", "message"),
    [
        (("rat", "1"), "Did you mean 'rate'"),
        (("rate", "high"), "expects a number"),
        (("rate", "nan"), "expects a number"),
        (("count", "2.5"), "expects a whole number"),
        (("flag", "maybe"), "expects true or false"),
        (("scale", "7"), "expects a list"),
        (("output_dir", "x"), "Use --output"),
    ],
)
def test_bad_parameters_are_refused(tmp_path, override, message):
    with pytest.raises(InputError, match=message):
        assign_parameters([Notebook.load(write_notebook(tmp_path / "a.ipynb"))], [override])


def test_a_derived_parameter_is_refused(tmp_path):
    with pytest.raises(InputError, match="would go stale"):
        Notebook.load(write_notebook(tmp_path / "a.ipynb", parameters="a = 1\nb = a * 2"))
