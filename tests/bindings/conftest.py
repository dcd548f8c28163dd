"""Keeps the bindings' tests out of `make test`: they run only when this folder is asked for."""

from pathlib import Path

HERE = Path(__file__).resolve().parent


def pytest_ignore_collect(config):
    asked = (Path(argument.partition("::")[0]).resolve() for argument in config.args)
    return None if any(HERE in (path, *path.parents) for path in asked) else True
