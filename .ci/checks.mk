# Lint, and the fuzzers' programs.

C_FILES = $(shell find compiler runtime examples tests -regex '.*\.\(c\|h\|hpp\|cu\|cpp\)' \
    -not -path 'tests/emitted/*')
PYTHON_FILES = $(shell find runtime examples stdlib docs -name '*.py')
SHELL_FILES = .ci/run $(shell find runtime examples tests -name '*.sh')
# Those left out do not parse, on purpose.
AMBI_FILES = $(filter-out tests/diagnostics/syntax_% tests/diagnostics/imports/broken.ambi, \
    $(shell find stdlib docs examples runtime tests -name '*.ambi'))
# Those left out include a header that their test generates, or that of a peer which is not here.
ABSENT_PEERS = $(if $(wildcard $(CUDA_INCLUDE)/cufft.h),,%/fft_cufft.c) \
    $(if $(wildcard $(CUDA_INCLUDE)/cublas_v2.h),,%/matmul_cublas.c)
CUDA_INCLUDE = $(or $(CUDA_HOME),/usr/local/cuda)/include
TEST_SOURCES = $(filter-out tests/cli/header_user.c tests/packaging/user/built.c \
    tests/bench/baselines_openmp.c tests/bench/reductions_openmp.c \
    examples/standalone/host_c.c examples/standalone/host_opencl.c tests/cross/host_gcc.c \
    $(ABSENT_PEERS), \
    $(shell find tests examples -name '*.c' -not -path 'tests/emitted/*'))
FILES ?= $(COMPILER_SOURCES) $(RUNTIME_SOURCES) $(COMMAND_SOURCES) $(TEST_SOURCES)

.PHONY: lint lint-format lint-ruff lint-types lint-shell lint-js lint-ambi tidy format format-ambi fuzzers

lint: lint-ambi lint-format lint-ruff lint-types lint-shell lint-js tidy tidy-emulator

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)
	ruff format --quiet --diff .

lint-ruff:
	ruff check --quiet .

lint-types:
	mypy --strict --cache-dir=$(BUILD)/mypy $(PYTHON_FILES)

lint-shell:
	shellcheck --external-sources $(SHELL_FILES)

lint-js:
	NODE_PATH=/usr/share/nodejs eslint --format unix grammar/vscode/extension.js

lint-ambi: $(BUILD)/ambi
	@$(BUILD)/ambi fmt --check $(AMBI_FILES)

format-ambi: $(BUILD)/ambi
	@$(BUILD)/ambi fmt $(AMBI_FILES)

tidy: $(GENERATED_HEADERS)
	@echo $(FILES) | xargs -n 4 -P "$$(nproc)" sh -c 'clang-tidy --quiet "$$@" -- \
	    -fno-caret-diagnostics $(PROJECT_CFLAGS) $(COMMAND_CFLAGS) $(TEST_CFLAGS) \
	    -isystem $(CUDA_INCLUDE)' clang-tidy

format:
	@clang-format -i $(C_FILES)
	ruff format --quiet .

# These need CC=clang, and -fsanitize=fuzzer-no-link among the CFLAGS.
FUZZERS = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/*.c))
COMMAND_LIBRARY = $(BUILD)/libambi-command.a

fuzzers: $(FUZZERS)

$(COMMAND_LIBRARY): $(filter-out %/main.o,$(COMMAND_OBJECTS))
	rm -f $@ && $(AR) qcs $@ $^

$(FUZZERS:=.o): | $(GENERATED_HEADERS)
-include $(FUZZERS:=.d)

$(FUZZERS): %: %.o $(COMMAND_LIBRARY) $(INTERNAL_LIBRARY)
	$(CC) $(CFLAGS) $(LDFLAGS) -fsanitize=fuzzer -o $@ $^ $(COMMAND_LIBS) $(SYSTEM_LIBS)
