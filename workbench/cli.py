"""The command line."""

import argparse
import signal
import sys
from collections.abc import Sequence

from analysis.errors import InputError, NotebookFailed


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("causal-reasoning", description="Bayesian models of human causal reasoning.")
    commands = parser.add_subparsers(dest="command", required=True)
    rebuild = commands.add_parser("rebuild", help="regenerate the papers' figures and tables")
    rebuild.add_argument("notebooks", nargs="*", metavar="NOTEBOOK", help="a path or part of a name (default: all)")
    rebuild.add_argument(
        "-p",
        dest="overrides",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="set a notebook parameter; the outputs then go under results/",
    )
    rebuild.add_argument("--output", metavar="DIR", help="write DIR/figures and DIR/notebooks, and nothing else")
    fit = commands.add_parser("fit", help="compare the models on your own data, and write report.html")
    fit.add_argument("study", metavar="STUDY.toml", help="the study file")
    fit.add_argument(
        "files", nargs="*", metavar="FILE", help="CSV, TSV, JSON or Excel files or folders (default: the study's)"
    )
    fit.add_argument(
        "--models",
        action="append",
        default=[],
        metavar="FILE.py",
        help="a Python file whose models join the comparison",
    )
    fit.add_argument("--output", metavar="DIR", help="where to write (default: a new folder under results/)")
    fit.add_argument("--resamples", type=int, metavar="N", help="resamples for the least-squares intervals; 0 for none")
    fit.add_argument("--seed", type=int, metavar="N", help="the resampling's seed")
    return parser


def _run(arguments: argparse.Namespace) -> str:
    # jsonschema would spend a second building a grammar for IRIs, which notebook validation never checks.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    # Imported late, so that --help does not wait for papermill.
    from workbench.rebuild.fit_command import run_fit
    from workbench.rebuild.rebuild import rebuild

    if arguments.command == "rebuild":
        return rebuild(arguments.notebooks, arguments.overrides, arguments.output)
    options = {name: value for name in ("resamples", "seed") if (value := getattr(arguments, name)) is not None}
    return run_fit(arguments.study, arguments.files, arguments.models, arguments.output, options)


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        # A file's name may hold letters that this terminal cannot show.
        print(_run(arguments).encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding))
    except (InputError, NotebookFailed, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        print("\nInterrupted. Earlier outputs are unchanged.", file=sys.stderr)
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
