# The tests of the builds for other systems. CROSS_TEST_FLAGS= leaves out the slow ones.

CROSS_TEST_FLAGS ?= --slow
RUN_CROSS_TESTS = AMBI_BUILD='$(abspath $(BUILD))' AMBI_CROSS_TOOLS='$(abspath $(CROSS_TOOLS))' \
    $(PYTHON) -m pytest $(WORKER_FLAGS) $(CROSS_TEST_FLAGS) $(PYTEST_FLAGS)

WINDOWS_API_TESTS = $(patsubst %,$(BUILD)/api-%.exe,arguments faults memory streams strides)
CMOCKA = $(CROSS_TOOLS)/sources/cmocka
CMOCKA_CFLAGS = $(SYSTEM_CFLAGS) -w -isystem $(CMOCKA)/include

$(BUILD)/cmocka.o: $(CMOCKA)/src/cmocka.c
	$(CC) $(CMOCKA_CFLAGS) -DHAVE_INTTYPES_H -DHAVE_SIGNAL_H -DHAVE_STRINGS_H -c $< -o $@

$(WINDOWS_API_TESTS): $(BUILD)/api-%.exe: tests/api/%.c $(BUILD)/cmocka.o $(BUILD)/ambi.dll
	$(CC) $(CMOCKA_CFLAGS) $(INCLUDE_FLAGS) -o $@ $^ $(SYSTEM_LIBS)

api-programs: $(WINDOWS_API_TESTS)

windows-programs: wheel-windows-x86_64
	$(MAKE) $(call make_for,windows-x86_64) api-programs

.PHONY: api-programs windows-programs test-windows test-arm test-cross

test-windows: windows-programs amalgamation
	$(RUN_CROSS_TESTS) tests/cross/test_windows.py

test-arm: wheel-linux-aarch64 $(BUILD)/ambi
	$(RUN_CROSS_TESTS) tests/cross/test_arm.py

test-cross: cross wheels windows-programs amalgamation $(BUILD)/ambi
	$(RUN_CROSS_TESTS) tests/cross
