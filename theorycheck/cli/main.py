"""The `theorycheck` command."""

import contextlib
import importlib
import io
import os
import sys
from collections.abc import Sequence

import theorycheck
from theorycheck.cli.flags import Parser
from theorycheck.core.errors import TheoryCheckError, printable

# For each of its commands, a module has `<name>_arguments`, which adds them to a parser, and `run_<name>`.
# The latter's docstring is the command's help, and it returns true for the exit status 1.
_COMMANDS = {
    "questions": ("check", "effects", "remedies"),
    "comparisons": ("class", "twin", "equivalent", "explains"),
    "matrices": ("mixing", "dual", "exceptions"),
    "searches": ("census", "counterexample", "audit", "verify"),
    "files": ("convert", "draw", "examples"),
    "estimation": ("fit", "recover"),
}
_EXIT_CODES = """\
Exit status: 0 when the command has answered, whatever the answer; 1 when a claim is refuted or a
required verdict does not hold; 2 for bad input."""


def build_parser(command: str | None = None) -> Parser:
    """With a known `command`, no other command's module is imported."""
    parser = Parser(prog="theorycheck", description=theorycheck.__doc__, epilog=_EXIT_CODES)
    parser.add_argument("--version", action="version", version=f"theorycheck {theorycheck.__version__}")
    subcommands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    wanted = {module: names for module, names in _COMMANDS.items() if command in names} or _COMMANDS
    for module, names in wanted.items():
        functions = vars(importlib.import_module(f"theorycheck.cli.{module}"))
        for name in names:
            run = functions[f"run_{name}"]
            own = subcommands.add_parser(name, help=run.__doc__, description=run.__doc__)
            own.set_defaults(run=run, table=None)
            functions[f"{name}_arguments"](own)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    # Results are read back by `check -`, so a pipe carries UTF-8 whatever the locale.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    words = sys.argv[1:] if arguments is None else arguments
    options = build_parser(next(iter(words), None)).parse_args(words)
    try:
        has_failed = options.run(options)
        sys.stdout.flush()
        return 1 if has_failed else 0
    except TheoryCheckError as error:
        message = "\n".join(map(printable, str(error).split("\n")))
    except OSError as error:
        # This keeps the final flush quiet.
        with contextlib.suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return 0  # The reader, such as `head`, has what it wanted.
        message = printable(str(error))
    except KeyboardInterrupt:
        return 130
    print(f"theorycheck: error: {message}", file=sys.stderr)
    return 2
