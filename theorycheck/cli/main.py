"""The `theorycheck` command."""

import contextlib
import importlib
import io
import os
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from typing import NoReturn

import theorycheck
from theorycheck.core.errors import TheoryCheckError, printable

# Each module has a `<name>_command` for each of its commands, made by `flags.command`.
_COMMANDS = {
    "questions": ("check", "effects", "remedies"),
    "claims": ("holds", "implied", "quantity", "implications"),
    "comparisons": ("class", "twin", "equivalent", "explains"),
    "matrices": ("mixing", "dual", "exceptions"),
    "searches": ("census", "counterexample", "audit", "verify"),
    "files": ("convert", "draw", "examples"),
    "estimation": ("fit", "recover"),
}
_EXIT_CODES = """\
Exit status: 0 when the command has answered, whatever the answer; 1 when a claim is refuted or a
required verdict does not hold; 2 for bad input."""


class _OneLineErrorParser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {printable(message)} (see {self.prog} --help)\n")


def build_parser(command: str | None = None) -> ArgumentParser:
    """With a known `command`, no other command's module is imported."""
    parser = _OneLineErrorParser(prog="theorycheck", description=theorycheck.__doc__, epilog=_EXIT_CODES)
    parser.add_argument("--version", action="version", version=f"theorycheck {theorycheck.__version__}")
    subcommands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    wanted = {module: names for module, names in _COMMANDS.items() if command in names} or _COMMANDS
    for module, names in wanted.items():
        for name in names:
            run, add_arguments = getattr(
                importlib.import_module(f"theorycheck.cli.{module}"), f"{name}_command"
            )
            own = subcommands.add_parser(name, help=run.__doc__, description=run.__doc__)
            own.set_defaults(run=run, table=None)
            add_arguments(own)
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
