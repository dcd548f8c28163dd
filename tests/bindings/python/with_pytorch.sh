#!/bin/sh
# with_pytorch.sh FOLDER WHEEL: runs PyTorch's tests in the environment that `make deps-python` made.
set -eu
python=$1/bin/python
if [ ! -x "$python" ]; then
    echo "PyTorch is not installed for the tests: \`make deps-python\` needs micromamba for that." >&2
    [ "${CI:-}" != true ]
    exit
fi
"$python" -m pip install --quiet --disable-pip-version-check pytest
"$python" -m pip install --quiet --disable-pip-version-check --no-deps --force-reinstall "$2"
"$python" -m pytest tests/bindings/python/test_pytorch.py
