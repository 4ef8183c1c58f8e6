"""The command line."""

import argparse
import gc
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from analysis import __version__
from analysis.errors import InputError

_MOST_FILES_LISTED = 10


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("causal-reasoning", description="Bayesian models of human causal reasoning.")
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    add = commands.add_parser("rebuild", help="regenerate the papers' figures and tables").add_argument
    add("notebooks", nargs="*", metavar="NOTEBOOK", help="a path or part of a name (default: all of ours)")
    help_p = "set a notebook parameter; the outputs then go under results/"
    add("-p", dest="overrides", nargs=2, action="append", default=[], metavar=("NAME", "VALUE"), help=help_p)
    add("--output", metavar="DIR", help="write DIR/figures and DIR/notebooks, and nothing else")
    add("--publish", action="store_true", help="write figures/ afresh, from new and edited notebooks too")
    add = commands.add_parser("fit", help="compare the models on your own data, and write report.html").add_argument
    add("study", metavar="STUDY.toml", help="the study file")
    add("files", nargs="*", metavar="FILE", help="CSV, TSV, JSON or Excel files or folders (default: the study's)")
    add("--models", action="append", default=[], metavar="FILE.py", help="a Python file whose models join the others")
    add("--output", metavar="DIR", help="where to write (default: a new folder under results/)")
    add("--pdf", action="store_true", help="save each figure as PDF too")
    add("--resamples", type=int, default=0, metavar="N", help="bootstrap the least-squares fits N times (default: 0)")
    add("--seed", type=int, default=0, metavar="N", help="the bootstrap's seed")
    return parser


def _fit(arguments: argparse.Namespace) -> str:
    # Imported here, so that --help and rebuild do not wait for them. Collecting garbage among them finds none.
    gc.disable()
    from analysis.output.folders import new_results_folder, user_path
    from workbench.fitting.pipeline import fit
    from workbench.report.page import REPORT, check_report_folder, write_report
    from workbench.report.sentences import summary

    gc.freeze()
    gc.enable()
    output = user_path(arguments.output) if arguments.output else None
    check_report_folder(output)
    results = fit(
        arguments.study, arguments.files, models=arguments.models, resamples=arguments.resamples, seed=arguments.seed
    )
    report = write_report(results, output or new_results_folder(Path(arguments.study).stem), pdf=arguments.pdf)
    receipt = str(results.data.receipt).splitlines()
    if (more := len(results.data.receipt.files_left_out) - _MOST_FILES_LISTED) > 0:
        receipt[-more:] = [f"...and {more} more, in receipt.csv"]
    return "\n".join([*receipt, "", summary(results), f"Report: {report.folder / REPORT}"])


def _rebuild(arguments: argparse.Namespace) -> str:
    # jsonschema would spend a second building a grammar for IRIs, which notebook validation never checks.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    from workbench.rebuild.command import rebuild

    return rebuild(arguments.notebooks, arguments.overrides, arguments.output, arguments.publish)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. The exit status is 2 for bad input, 1 for another failure, and 130 if interrupted."""
    arguments = _parser().parse_args(argv)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        outcome = _fit(arguments) if arguments.command == "fit" else _rebuild(arguments)
    except (InputError, OSError) as error:  # a failed notebook is a ChildProcessError, which is an OSError
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        print("\nInterrupted. Earlier outputs are unchanged.", file=sys.stderr)
        return 130
    # A file's name may hold letters that this terminal cannot show.
    print(outcome.encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding))
    return 0
