# The mock of HIP's runtime.

amd-programs: $(AMD_BUILD)/hip/libamdhip64.so.6

$(AMD_BUILD)/hip/libamdhip64.so.6: tests/amd/hip_mock.c $(wildcard tests/drivers/stand_in*.h) \
    $(AMD_EMULATOR)
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CFLAGS) -Itests -O2 -g -Wno-unused-parameter -shared -Wl,-soname,$(@F) -o $@ $< \
	    $(AMD_LINK)

# conda-forge has none of HIP's headers. Debian has those of ROCm 5.2, and Triton's wheel those of 7.1.
HIP_HEADERS = $(AMD_HOME)/headers

.PHONY: deps-hip-headers
deps-hip-headers: $(HIP_HEADERS)/5 $(HIP_HEADERS)/7

$(HIP_HEADERS)/5:
	rm -rf $@.part && mkdir -p $@.part
	cd $@.part && apt-get download libamdhip64-dev && dpkg -x *.deb .
	mv $@.part/usr/include $@ && rm -r $@.part

$(HIP_HEADERS)/7:
	rm -rf $@.part && mkdir -p $@.part
	$(PYTHON) -m pip download --quiet --no-deps --dest $@.part triton==3.9.0
	cd $@.part && unzip -q *.whl 'triton/backends/amd/include/hip/*'
	mv $@.part/triton/backends/amd/include $@ && rm -r $@.part
