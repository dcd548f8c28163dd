# Builds for other systems, each into $(BUILD)/cross/PLATFORM, by running make again with that
# platform's compiler. Their commands have Jansson, libpng and zlib inside.

PLATFORMS = linux-x86_64 linux-aarch64 windows-x86_64 macos-arm64 macos-x86_64
CROSS = $(BUILD)/cross
CROSS_CFLAGS ?= -O2
CROSS_TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/ambi-toolchains/cross
MINGW = x86_64-w64-mingw32
GLIBC = 2.28

zig_for = CC='$(CROSS_TOOLS)/zig cc -target $1 -g0 -fno-sanitize=undefined' AR='$(CROSS_TOOLS)/zig ar'
TOOLS_linux-x86_64 = $(call zig_for,x86_64-linux-gnu.$(GLIBC))
TOOLS_linux-aarch64 = $(call zig_for,aarch64-linux-gnu.$(GLIBC))
TOOLS_macos-arm64 = $(call zig_for,aarch64-macos.11.0) TRIPLE=macos
TOOLS_macos-x86_64 = $(call zig_for,x86_64-macos.11.0) TRIPLE=macos
# Unoptimized, sqrt would be MinGW's, which may round twice.
TOOLS_windows-x86_64 = CC=$(MINGW)-gcc-win32 AR=$(MINGW)-ar NM=$(MINGW)-nm \
    CFLAGS='$(CROSS_CFLAGS:-O0=-O1)'

# The arguments of make for a platform.
make_for = BUILD=$(CROSS)/$1 PLATFORM=$1 CFLAGS='$(CROSS_CFLAGS)' LDFLAGS=-s $(TOOLS_$1)

.PHONY: deps-cross cross cross-macos $(PLATFORMS:%=cross-%) wheels

deps-cross:
	@sh $(PACKAGING)/deps-cross.sh '$(CROSS_TOOLS)'

cross: $(PLATFORMS:%=cross-%)
cross-macos: cross-macos-arm64 cross-macos-x86_64

$(PLATFORMS:%=cross-%): cross-%:
	$(MAKE) $(call make_for,$*) binaries

WHEEL_TAG_linux-x86_64 = manylinux_$(subst .,_,$(GLIBC))_x86_64
WHEEL_TAG_linux-aarch64 = manylinux_$(subst .,_,$(GLIBC))_aarch64
WHEEL_TAG_windows-x86_64 = win_amd64
WHEELS = wheel-linux-x86_64 wheel-linux-aarch64 wheel-windows-x86_64

.PHONY: $(WHEELS)
wheels: $(WHEELS)

$(WHEELS): wheel-%: cross-%
	$(MAKE) $(call make_for,$*) python-extension
	AMBI_BUILD='$(CROSS)/$*' AMBI_WHEEL_TAG=cp311-abi3-$(WHEEL_TAG_$*) \
	    AMBI_BUNDLED='$(CROSS_TOOLS)/sources' \
	    '$(CROSS_TOOLS)/host/bin/python' -m hatchling build --target wheel --directory $(CROSS)/wheels

ifneq ($(filter $(PLATFORMS),$(PLATFORM)),)
SOURCES = $(CROSS_TOOLS)/sources
BUNDLED_SOURCES = $(wildcard $(SOURCES)/jansson/src/*.c) \
    $(filter-out %/pngtest.c,$(wildcard $(SOURCES)/libpng1.6/png*.c)) \
    $(filter-out $(SOURCES)/zlib/gz%,$(wildcard $(SOURCES)/zlib/*.c))
BUNDLED_OBJECTS = $(BUNDLED_SOURCES:$(SOURCES)/%.c=$(BUILD)/bundled/%.o)
$(if $(BUNDLED_SOURCES),,$(error Run `make deps-cross` first))

COMMAND_CFLAGS = $(addprefix -isystem $(SOURCES)/,jansson/src libpng1.6 zlib)
COMMAND_LIBS =
# With those macros, zlib and libpng take macOS for the classic Mac OS.
BUNDLED_CFLAGS = $(if $(filter macos-%,$(PLATFORM)),-fno-define-target-os-macros)
$(BUILD)/ambi$(EXE): $(BUNDLED_OBJECTS)

$(BUILD)/bundled/%.o: $(SOURCES)/%.c
	@mkdir -p $(@D)
	$(CC) $(filter-out -D_POSIX%,$(SYSTEM_CFLAGS)) $(INCLUDE_FLAGS) $(COMMAND_CFLAGS) $(CFLAGS) -w \
	    -DHAVE_STDINT_H -Dutf8_encode=jansson_utf8_encode $(BUNDLED_CFLAGS) \
	    -DPNG_ARM_NEON_OPT=0 -c $< -o $@

# The stable ABI is the same for every later Python.
export PYTHON_INCLUDE = $(CROSS_TOOLS)/$(PLATFORM)/include$(if $(EXE),,/python3.11)
export DLPACK_INCLUDE = $(wildcard $(CROSS_TOOLS)/host/lib/python3*/site-packages/tvm_ffi/include)
PYTHON_LIBS = $(if $(EXE),$(CROSS_TOOLS)/$(PLATFORM)/python3.dll)
endif
