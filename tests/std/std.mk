# The references that the tests in this folder load. They get none of a build's own flags, since
# Python cannot load a library that was built with a sanitizer.

test-programs: $(BUILD)/tests/std/references.so

$(BUILD)/tests/std/references.so: tests/std/references.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CFLAGS) -O2 -shared -o $@ $< -lm
