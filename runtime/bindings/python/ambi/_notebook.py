"""`%%ambi`, for IPython and Jupyter. Only `%load_ext ambi` imports this."""

from __future__ import annotations

import argparse
import shlex
from typing import Any, NoReturn

from ._errors import CompileError
from ._program import MATH_MODES, compile


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        from IPython.core.error import UsageError

        raise UsageError(f"{message}\n{self.format_usage().strip()}")


def variable_name(word: str) -> str:
    if not word.isidentifier():
        raise argparse.ArgumentTypeError(f"{word!r} cannot name a variable")
    return word


PARSER = Parser("%%ambi", add_help=False, allow_abbrev=False)
PARSER.add_argument("name", nargs="?", type=variable_name)
PARSER.add_argument("--math", choices=MATH_MODES, default="precise")
PARSER.add_argument("--unchecked", action="store_true")
PARSER.add_argument("-g", "--debug", action="store_true")
PARSER.add_argument("-I", "--include", action="append", default=[], metavar="DIR")


def register(shell: Any) -> None:
    def ambi(line: str, cell: str) -> None:
        """Compiles the cell, and makes each entry a variable; or with NAME, the whole program.

        %%ambi [NAME] [--math MODE] [--unchecked] [--debug] [-I DIR]
        """
        options = vars(PARSER.parse_args(shlex.split(line)))
        name = options.pop("name")
        try:
            # The magic's own line counts, so that messages have the cell's line numbers.
            program = compile("\n" + cell, name="<cell>", **options)
        except CompileError as error:
            # IPython shows these lines in place of a traceback, which would be of Ambi's frames.
            vars(error)["_render_traceback_"] = str(error).splitlines
            raise
        shell.push({name: program} if name else {entry: program[entry] for entry in program})

    shell.register_magic_function(ambi, "cell")
