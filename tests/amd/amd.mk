# The emulator of AMD's cards and the mocks of its drivers. They need the packages that
# `make deps-amd` puts in AMD_HOME, and without those their tests are skipped.

AMD_HOME ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/amd-emulator
AMD_BUILD = $(BUILD)/tests/amd
AMD_EMULATOR = $(AMD_BUILD)/libamd-emulator.so
AMD_LINK = -L$(AMD_BUILD) -lamd-emulator -Wl,-rpath,$(abspath $(AMD_BUILD))
AMD_LLVM = $(AMD_HOME)/llvm/lib/libLLVM.so.21.1
AMD_COMGR = $(AMD_HOME)/hip/lib/libamd_comgr.so.2

EMULATOR_SOURCES = $(wildcard tests/amd/emulator/*.cpp)
EMULATOR_OBJECTS = $(EMULATOR_SOURCES:%.cpp=$(BUILD)/%.o)
EMULATOR_FLAGS = -std=c++20 -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers \
    -fPIC -fno-semantic-interposition -ffp-contract=off -march=x86-64-v3 \
    -idirafter $(AMD_HOME)/hip/include -DAMD_HOME='"$(AMD_HOME)"'

.PHONY: deps-amd amd-programs tidy-emulator

CONDA_CREATE = micromamba create --quiet --yes --channel conda-forge --prefix

deps-amd:
	test -e $(AMD_COMGR) || $(CONDA_CREATE) $(AMD_HOME)/hip hip-runtime-amd=6.3.3 rocm-device-libs=6.4.3
	test -e $(AMD_LLVM) || $(CONDA_CREATE) $(AMD_HOME)/llvm clang=21 lld=21 llvm-tools=21

AMD_TOOLS = $(AMD_BUILD)/compile $(AMD_BUILD)/launch
amd-programs: $(AMD_BUILD)/opencl/libOpenCL.so.1 $(AMD_TOOLS)
AMD_PROGRAMS = $(and $(wildcard $(AMD_COMGR)),$(wildcard $(AMD_LLVM)),amd-programs)
test-programs: $(AMD_PROGRAMS)

$(EMULATOR_OBJECTS): $(BUILD)/%.o: %.cpp
	@mkdir -p $(@D)
	$(CXX) $(EMULATOR_FLAGS) -O2 -ftree-vectorize $(filter -Werror,$(CFLAGS)) -MMD -MP -c $< -o $@
-include $(EMULATOR_OBJECTS:.o=.d)

# LLVM 21 disassembles, since comgr's LLVM 19 knows no gfx950.
$(AMD_EMULATOR): $(EMULATOR_OBJECTS)
	$(CXX) -shared -o $@ $^ $(AMD_LLVM) $(AMD_COMGR) -Wl,-rpath,$(dir $(AMD_LLVM)):$(dir $(AMD_COMGR))

$(AMD_BUILD)/opencl/libOpenCL.so.1: $(wildcard tests/amd/opencl/*) $(AMD_EMULATOR)
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CFLAGS) -O2 -Wno-unused-parameter -shared -Wl,-Bsymbolic -o $@ $(filter %.c,$^) $(AMD_LINK)

$(AMD_TOOLS): $(BUILD)/%: %.c $(AMD_EMULATOR)
	$(CC) $(PROJECT_CFLAGS) -o $@ $< $(AMD_LINK)

# Clang 14 has _Float16 only for a processor that computes with it.
tidy-emulator: deps-amd
	@echo $(EMULATOR_SOURCES) | tr ' ' '\n' | xargs -P "$$(nproc)" -I{} clang-tidy --quiet \
	    --header-filter=tests/amd/ {} -- -fno-caret-diagnostics $(EMULATOR_FLAGS) -mavx512fp16
