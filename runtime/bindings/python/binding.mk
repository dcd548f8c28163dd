# The Python package. pip reaches the extension's rules through hatch_build.py, which sets
# PYTHON_INCLUDE and DLPACK_INCLUDE.

PYTHON_BINDING = runtime/bindings/python
PYTHON_TOOLS = $(TOOLCHAINS)/python
# PyPI's PyTorch brings gigabytes of CUDA. conda-forge has one for the CPU, with its own Python.
PYTORCH_TOOLS = $(TOOLCHAINS)/pytorch
PYTHON_EXTENSION_SOURCES = $(wildcard $(PYTHON_BINDING)/extension/*.c)
PYTHON_EXTENSION_OBJECTS = $(PYTHON_EXTENSION_SOURCES:%.c=$(BUILD)/%.o)

$(PYTHON_EXTENSION_OBJECTS): PART_CFLAGS = -fvisibility=hidden -isystem "$$PYTHON_INCLUDE" \
    -isystem "$$DLPACK_INCLUDE"
-include $(PYTHON_EXTENSION_OBJECTS:.o=.d)

# The library is inside the extension, and hidden, so no other copy in the process can clash.
PYTHON_EXTENSION = $(BUILD)/python/_core$(if $(EXE),.pyd,.abi3.so)
PYTHON_EXPORTS = $(if $(EXE),,-Wl,--version-script,$(PYTHON_BINDING)/extension/exports.map)

.PHONY: python-extension
python-extension: $(PYTHON_EXTENSION)

$(PYTHON_EXTENSION): $(PYTHON_EXTENSION_OBJECTS) $(LIBRARY_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared $(PYTHON_EXPORTS) -o $@ $^ $(PYTHON_LIBS) $(SYSTEM_LIBS)

deps-python:
	@test -x '$(PYTHON_TOOLS)/bin/pip' || python3 -m venv '$(PYTHON_TOOLS)'
	'$(PYTHON_TOOLS)/bin/pip' install --quiet --disable-pip-version-check --no-compile \
	    -r tests/bindings/python/requirements.txt
	@! command -v micromamba >/dev/null || sh runtime/bindings/toolchain.sh '$(PYTORCH_TOOLS)' \
	    'pytorch=*=cpu_generic*' '$(PYTORCH_TOOLS)/bin/python' -c 'import torch'

package-python: all
	rm -f '$(PACKAGES)'/ambi-*.whl '$(PACKAGES)'/ambi-[0-9]*.tar.gz
	AMBI_BUILD='$(BUILD)' MAKEFLAGS= CC='$(CC)' CFLAGS='$(CFLAGS)' \
	    '$(PYTHON_TOOLS)/bin/python' -m hatchling build --directory '$(PACKAGES)'

# Only what the tests import gets compiled to bytecode, and only once.
test-python: export PYTHONDONTWRITEBYTECODE =
test-python: package-python $(BUILD)/tests/drivers/stand_in/libcuda.so.1 $(AMD_PROGRAMS)
	'$(PYTHON_TOOLS)/bin/pip' install --quiet --disable-pip-version-check --no-deps \
	    --force-reinstall '$(PACKAGES)'/ambi-*.whl
	$(RUN_BEHAVIOURS) python '$(PYTHON_TOOLS)/bin/python' tests/bindings/python/behaviours.py
	AMBI_BUILD='$(abspath $(BUILD))' '$(PYTHON_TOOLS)/bin/python' -m pytest \
	    --numprocesses=$(TEST_WORKERS) $(PYTEST_FLAGS) tests/bindings/python
	AMBI_BUILD='$(abspath $(BUILD))' sh tests/bindings/python/with_pytorch.sh '$(PYTORCH_TOOLS)' \
	    '$(PACKAGES)'/ambi-*.whl

# `make lint` covers the Python source, with ruff and mypy.
lint-python:
	clang-tidy --quiet $(PYTHON_EXTENSION_SOURCES) -- -fno-caret-diagnostics $(PROJECT_CFLAGS) \
	    -isystem "$$(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')" \
	    -isystem "$$(echo '$(PYTHON_TOOLS)'/lib/python3*/site-packages/tvm_ffi/include)"
