# The programs and stand-in drivers that the tests in this folder run.

DRIVER_TESTS = $(BUILD)/tests/drivers
DRIVER_PROGRAMS = $(DRIVER_TESTS)/backend $(DRIVER_TESTS)/exercise
STAND_INS = $(addprefix $(DRIVER_TESTS)/stand_in/,libcuda.so.1 libnvrtc.so.13 libOpenCL.so.1)

test-programs: $(DRIVER_PROGRAMS) $(STAND_INS) $(DRIVER_TESTS)/apple_limits.so

$(DRIVER_PROGRAMS:=.o): PART_CFLAGS = $(TEST_CFLAGS)
$(DRIVER_PROGRAMS:=.o): | $(GENERATED_HEADERS) $(AFTER_DEPS)
-include $(DRIVER_PROGRAMS:=.d)

$(DRIVER_PROGRAMS): %: %.o $(INTERNAL_LIBRARY)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -Wl,--as-needed $(TEST_LIBS) $(SYSTEM_LIBS)

$(DRIVER_TESTS)/stand_in/libcuda.so.1: tests/drivers/stand_in_cuda.c \
    tests/drivers/stand_in_capture.h runtime/backends/cuda/driver.def
$(DRIVER_TESTS)/stand_in/libnvrtc.so.13: tests/drivers/stand_in_nvrtc.c
$(DRIVER_TESTS)/stand_in/libOpenCL.so.1: tests/drivers/stand_in_opencl.c
$(STAND_INS): tests/drivers/stand_in.h | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CFLAGS) -Wno-unused-parameter -shared -o $@ $(filter %.c,$^)

$(DRIVER_TESTS)/apple_limits.so: tests/drivers/apple_limits.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CFLAGS) -shared -o $@ $< -Wl,--no-as-needed -ldl
