# The bindings, which plain `make` and `make test` leave alone.
#
# Each runtime/bindings/NAME/binding.mk defines four targets: deps-NAME installs what is missing of
# its toolchain into $(TOOLCHAINS)/NAME, package-NAME leaves its package in $(PACKAGES), test-NAME
# tests it, and lint-NAME runs its language's linter. `BINDINGS=go` limits the targets below to one.

BINDING_MAKEFILES = $(sort $(wildcard runtime/bindings/*/binding.mk))
BINDINGS ?= $(BINDING_MAKEFILES:runtime/bindings/%/binding.mk=%)
TOOLCHAINS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/ambi-toolchains
# Relative, since it is in the names of targets, and the folders above may have spaces in theirs.
PACKAGES = $(BUILD)/packages

# What a package that holds the library depends on, and a command that takes the folder to put it in.
NATIVE_LIBRARIES = $(BUILD)/$(SONAME) runtime/bindings/libraries.sh \
    $(wildcard $(BUILD)/cross $(addprefix $(BUILD)/cross/*/,libambi.so.0 ambi.dll libambi.dylib))
GATHER_LIBRARIES = sh runtime/bindings/libraries.sh $(BUILD)/$(SONAME) $(BUILD)/cross

# Followed by a binding's name and the command that runs its behaviours.
RUN_BEHAVIOURS = python3 -B tests/bindings/run_behaviours.py --ambi '$(abspath $(BUILD))/ambi'

BINDING_VERBS = deps package test lint
.PHONY: $(foreach verb,$(BINDING_VERBS),$(verb)-bindings $(BINDINGS:%=$(verb)-%))

deps-bindings: $(BINDINGS:%=deps-%)
package-bindings: $(BINDINGS:%=package-%)
test-bindings: $(BINDINGS:%=test-%)
lint-bindings: $(BINDINGS:%=lint-%)

# After any change to the C API. It needs clang.
.PHONY: binding-declarations
binding-declarations:
	python3 -B runtime/bindings/declarations/generate.py

$(BINDINGS:%=test-%): $(BUILD)/ambi

# In `make -j deps-bindings test-bindings`, each binding waits for its toolchain.
ifneq ($(filter deps-bindings,$(MAKECMDGOALS)),)
$(foreach name,$(BINDINGS),$(eval package-$(name) test-$(name) lint-$(name): | deps-$(name)))
endif

include $(BINDING_MAKEFILES)
