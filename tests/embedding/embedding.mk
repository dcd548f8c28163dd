# The programs that the tests in this folder run.

EMBEDDING_TESTS = $(BUILD)/tests/embedding
EMBEDDERS = $(addprefix $(EMBEDDING_TESTS)/,programs outputs small_stack example)
EMBEDDING_PROGRAMS = $(EMBEDDERS) $(EMBEDDING_TESTS)/allocation

test-programs: $(EMBEDDING_PROGRAMS)

$(EMBEDDING_PROGRAMS:=.o): PART_CFLAGS = $(TEST_CFLAGS)
$(EMBEDDING_PROGRAMS:=.o): | $(AFTER_DEPS)
-include $(EMBEDDING_PROGRAMS:=.d)

$(EMBEDDING_TESTS)/example.c: docs/embedding.md
	@mkdir -p $(@D)
	awk '/^```/ { inside = /^```c$$/; next } inside' $< > $@

$(EMBEDDING_TESTS)/example.o: $(EMBEDDING_TESTS)/example.c
	$(COMPILE)

# With no -ldl and no runtime, which shows that the compiler needs neither.
$(EMBEDDERS): %: %.o $(BUILD)/libambic.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -Wl,--as-needed $(TEST_LIBS) -lm -pthread

WRAPPED = malloc calloc realloc free pthread_create \
    session_allocate session_copy session_string session_grow

$(EMBEDDING_TESTS)/allocation: %: %.o $(INTERNAL_LIBRARY)
	$(CC) $(CFLAGS) $(LDFLAGS) $(WRAPPED:%=-Wl,--wrap=%) -o $@ $^ $(TEST_LIBS) $(SYSTEM_LIBS)
