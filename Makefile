# Builds the libraries and the command into $(BUILD). docs/install.md and CONTRIBUTING.md describe
# the targets.

VERSION = 0.1.0
SONAME = libambi.so.0

# Never from the environment, where other tools set it: `make clean` removes this folder.
BUILD = build
CFLAGS ?= -O2 -g
BISON ?= bison
RE2C ?= re2c
OBJCOPY ?= objcopy
NM ?= nm
PKG_CONFIG ?= pkg-config

GENERATED = $(BUILD)/generated
PACKAGING = runtime/packaging

# What differs from one system to another. runtime/packaging/cross.mk builds for others than this.
TRIPLE := $(shell $(CC) -dumpmachine 2>/dev/null)
ifneq ($(findstring mingw,$(TRIPLE)),)
EXE = .exe
SHARED_LIBRARY = ambi.dll
# Only the universal C library has C99's printf, and an exact fma.
SYSTEM_CFLAGS = -D_UCRT -D__MSVCRT_VERSION__=0xE00 -D__USE_MINGW_ANSI_STDIO=0 -fno-math-errno \
    -fno-builtin-printf -fno-builtin-fprintf -fno-builtin-snprintf -fno-builtin-vsnprintf
SYSTEM_LIBS = -nodefaultlibs -Wl,--start-group -lucrt -lmingw32 -lmingwex -lgcc -lgcc_eh \
    -lshell32 -ladvapi32 -lkernel32 -Wl,--end-group -Wl,--stack,8388608
EXPORTS = $(GENERATED)/ambi.def
SHARED_FLAGS = $(EXPORTS) -Wl,--out-implib,$(BUILD)/libambi.dll.a
else ifneq ($(findstring macos,$(TRIPLE))$(findstring darwin,$(TRIPLE)),)
SHARED_LIBRARY = libambi.dylib
SYSTEM_CFLAGS = -D_DARWIN_C_SOURCE -fPIC -fvisibility=hidden -include $(EXPORTS)
EXPORTS = $(PACKAGING)/visible.h
SHARED_FLAGS = -Wl,-install_name,@rpath/$(SHARED_LIBRARY)
else
SHARED_LIBRARY = $(SONAME)
SYSTEM_CFLAGS = -D_POSIX_C_SOURCE=200809L -fPIC -pthread -fno-semantic-interposition
SYSTEM_LIBS = -lm -ldl -pthread
EXPORTS = $(PACKAGING)/libambi.map
SHARED_FLAGS = -Wl,-soname,$(SONAME) -Wl,--version-script,$(EXPORTS)
endif

# Contraction is off because constant folding and sim must round as the devices do.
# A switch over the kinds of IR has no default, so a new kind stops the build until each has a case.
PROJECT_CFLAGS = -std=c11 -Wall -Wextra -Werror=switch -ffp-contract=off $(SYSTEM_CFLAGS) \
    $(INCLUDE_FLAGS)
INCLUDE_FLAGS = -Icompiler -Icompiler/include -Iruntime -Iruntime/include -I$(GENERATED)
package = $(shell $(PKG_CONFIG) $1 2>/dev/null)
COMMAND_CFLAGS = $(patsubst -I%,-isystem %,$(call package,--cflags jansson libpng))
COMMAND_LIBS = $(or $(call package,--libs jansson libpng),-ljansson -lpng)
TEST_CFLAGS = -Itests $(call package,--cflags cmocka)
TEST_LIBS = $(or $(call package,--libs cmocka),-lcmocka) $(call package,--libs mpfr)

COMPILER_SOURCES = $(sort $(wildcard compiler/*/*.c compiler/*/*/*.c))
RUNTIME_SOURCES = $(filter-out $(COMMAND_SOURCES),$(sort $(wildcard runtime/core/*.c \
    runtime/backends/*.c runtime/backends/*/*.c runtime/os/*.c)))
COMMAND_SOURCES = $(sort $(wildcard runtime/cli/*.c runtime/cli/*/*.c)) runtime/os/console.c
GRAMMAR_SOURCES = $(GENERATED)/lexer.c $(GENERATED)/parser.c
GENERATED_HEADERS = $(GENERATED)/library_files.inc $(GENERATED)/parser.h

COMPILER_OBJECTS = $(COMPILER_SOURCES:%.c=$(BUILD)/%.o) $(GRAMMAR_SOURCES:.c=.o)
LIBRARY_OBJECTS = $(COMPILER_OBJECTS) $(RUNTIME_SOURCES:%.c=$(BUILD)/%.o)
COMMAND_OBJECTS = $(COMMAND_SOURCES:%.c=$(BUILD)/%.o)
UNIT_TESTS = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*.c))
API_TESTS = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/api/*.c))
OBJECTS = $(LIBRARY_OBJECTS) $(COMMAND_OBJECTS) $(UNIT_TESTS:=.o) $(API_TESTS:=.o)

# In `make -j deps test`, nothing may start until the packages are there.
AFTER_DEPS = $(filter deps,$(MAKECMDGOALS))

.PHONY: all binaries objects test-programs test docs clean
.DELETE_ON_ERROR:
.SUFFIXES:

all: $(BUILD)/ambi $(BUILD)/libambi.so $(BUILD)/libambi.a $(BUILD)/libambic.a

binaries: $(BUILD)/ambi$(EXE) $(BUILD)/$(SHARED_LIBRARY)

objects: $(LIBRARY_OBJECTS) $(COMMAND_OBJECTS)

clean:
	rm -rf $(BUILD)

# Generated sources. A release tarball carries the lexer and the parser ready made.

ifeq ($(wildcard grammar/generated),)
$(GENERATED)/lexer.c: grammar/lexer.re | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(RE2C) -W --no-generation-date -o $@ $<

$(GENERATED)/%.c $(GENERATED)/%.h: grammar/%.y | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(BISON) -Wall --defines=$(GENERATED)/$*.h -o $(GENERATED)/$*.c $<
else
$(GENERATED)/lexer.c $(GENERATED)/parser.c $(GENERATED)/parser.h: $(GENERATED)/%: grammar/generated/%
	@mkdir -p $(@D)
	cp $< $@
endif

# The folders are prerequisites too, so that removing a file is noticed.
$(GENERATED)/library_files.inc: $(PACKAGING)/embed.sh \
    $(shell find stdlib -type d -o -name '*.ambi' 2>/dev/null)
	@mkdir -p $(@D)
	sh $(PACKAGING)/embed.sh stdlib > $@

# Objects

COMPILE = $(CC) $(PROJECT_CFLAGS) $(PART_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@
$(COMMAND_OBJECTS): PART_CFLAGS = $(COMMAND_CFLAGS)
$(UNIT_TESTS:=.o) $(API_TESTS:=.o): PART_CFLAGS = $(TEST_CFLAGS)
$(OBJECTS): | $(GENERATED_HEADERS) $(AFTER_DEPS)

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE)

$(GRAMMAR_SOURCES:.c=.o): %.o: %.c
	$(COMPILE)

-include $(OBJECTS:.o=.d)

# Libraries and the command

# An installed archive is one object in which only ambi_* is global, so that no name of an
# embedder's can clash with an internal one.
$(BUILD)/libambi.a: $(LIBRARY_OBJECTS)
$(BUILD)/libambic.a: $(COMPILER_OBJECTS)
$(BUILD)/libambi.a $(BUILD)/libambic.a:
	$(LD) -r -o $(@:.a=.o) $^
	$(OBJCOPY) --wildcard --keep-global-symbol='ambi_*' $(@:.a=.o)
	rm -f $@ && $(AR) rcs $@ $(@:.a=.o) && rm $(@:.a=.o)

INTERNAL_LIBRARY = $(BUILD)/libambi-internal.a
$(INTERNAL_LIBRARY): $(LIBRARY_OBJECTS)
	rm -f $@ && $(AR) qcs $@ $^

$(GENERATED)/ambi.def: $(INTERNAL_LIBRARY)
	{ echo EXPORTS; $(NM) $< | sed -n 's/.* T \(ambi_.*\)/\1/p'; } > $@

$(BUILD)/$(SHARED_LIBRARY): $(LIBRARY_OBJECTS) $(EXPORTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared $(SHARED_FLAGS) -o $@ $(LIBRARY_OBJECTS) $(SYSTEM_LIBS)

$(BUILD)/libambi.so: $(BUILD)/$(SONAME)
	ln -sf $(SONAME) $@

$(BUILD)/ambi$(EXE): $(COMMAND_OBJECTS) $(INTERNAL_LIBRARY)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(COMMAND_LIBS) $(SYSTEM_LIBS)

# Tests

$(UNIT_TESTS): %: %.o $(INTERNAL_LIBRARY)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -Wl,--as-needed $(TEST_LIBS) $(SYSTEM_LIBS)

$(API_TESTS): %: %.o $(BUILD)/libambi.so
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $< -L$(BUILD) -lambi -Wl,-rpath,'$$ORIGIN/../..' \
	    -Wl,--as-needed $(TEST_LIBS) $(SYSTEM_LIBS)

test-programs: $(UNIT_TESTS) $(API_TESTS)

PYTHON ?= $(shell sh $(PACKAGING)/find-python.sh)
TESTS ?= tests
TEST_WORKERS ?= 2
WORKER_FLAGS = $(shell $(PYTHON) -c 'import xdist' 2>/dev/null && echo --numprocesses=$(TEST_WORKERS))

test: export AMBI_BUILD = $(abspath $(BUILD))
test: all test-programs
	$(PYTHON) -m pytest $(WORKER_FLAGS) $(PYTEST_FLAGS) $(TESTS)

# The manual as a site. Any warning, such as a dead link, fails the build.

DOCS_TOOLS = $(BUILD)/docs-tools

$(DOCS_TOOLS)/installed: docs/requirements.txt
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@

docs: $(DOCS_TOOLS)/installed
	rm -rf $(BUILD)/docs
	$(DOCS_TOOLS)/bin/sphinx-build --quiet --fail-on-warning --nitpicky --fresh-env \
	    --conf-dir docs --doctree-dir $(DOCS_TOOLS)/doctrees . $(BUILD)/docs
	cp $(BUILD)/docs/README.html $(BUILD)/docs/index.html
	@echo 'The manual is at $(BUILD)/docs/index.html'

include $(PACKAGING)/packaging.mk $(PACKAGING)/cross.mk $(sort $(wildcard tests/*/*.mk))
-include .ci/checks.mk runtime/bindings/bindings.mk
