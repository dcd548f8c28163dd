# The NVRTC behind `compare.py --newer-nvvm`.

test-programs: $(BUILD)/tests/generated/libnvrtc.so.13

$(BUILD)/tests/generated/libnvrtc.so.13: tests/generated/newer_nvvm.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CFLAGS) -shared -o $@ $< -ldl
