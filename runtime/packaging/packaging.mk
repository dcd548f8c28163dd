# The targets that set a machine up, show Ambi at work, install it and make a release.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man

RELEASE = ambi-$(VERSION)
AMALGAMATION = $(BUILD)/$(RELEASE)-amalgamation
PUBLIC_HEADERS = runtime/include/ambi.h compiler/include/ambi_compiler.h
RELEASED_FILES = Makefile $(wildcard *.md LICENSE* .ci .clang-format .clang-tidy .gitignore \
    .ruff.toml pyproject.toml grammar compiler runtime stdlib examples tests docs)

.PHONY: deps demo install uninstall dist amalgamation

deps:
	@CC='$(CC)' sh $(PACKAGING)/deps.sh

demo: $(BUILD)/ambi
	@AMBI='$(BUILD)/ambi' sh examples/demo.sh

# The paths travel in the environment, where spaces and quotes need no care.
install uninstall: export AMBI_INSTALL_PREFIX = $(PREFIX)
install uninstall: export AMBI_INSTALL_BINDIR = $(BINDIR)
install uninstall: export AMBI_INSTALL_LIBDIR = $(LIBDIR)
install uninstall: export AMBI_INSTALL_INCLUDEDIR = $(INCLUDEDIR)
install uninstall: export AMBI_INSTALL_DATADIR = $(DATADIR)
install uninstall: export AMBI_INSTALL_MANDIR = $(MANDIR)
install uninstall: export AMBI_INSTALL_DESTDIR = $(DESTDIR)
install uninstall: export AMBI_INSTALL_VERSION = $(VERSION)
install uninstall: export AMBI_INSTALL_SONAME = $(SONAME)
install: all
install uninstall:
	sh $(PACKAGING)/install.sh $@ $(BUILD)

amalgamation: $(AMALGAMATION)/ambi.c

$(AMALGAMATION)/ambi.c: $(PACKAGING)/amalgamate.py $(PACKAGING)/c_source.py $(INTERNAL_LIBRARY)
	@mkdir -p $(@D)
	cp $(PUBLIC_HEADERS) $(@D)
	CC='$(CC)' python3 -B $< --version $(VERSION) --archive $(INTERNAL_LIBRARY) $(INCLUDE_FLAGS) \
	    $(COMPILER_SOURCES) $(RUNTIME_SOURCES) $(GRAMMAR_SOURCES) > $@

# Python's sdist has the name $(RELEASE).tar.gz.
dist: $(AMALGAMATION)/ambi.c $(GRAMMAR_SOURCES) $(GENERATED_HEADERS)
	rm -rf $(BUILD)/$(RELEASE) && mkdir -p $(BUILD)/$(RELEASE)/grammar/generated
	tar -c --exclude=__pycache__ --exclude='.*_cache' $(RELEASED_FILES) | tar -x -C $(BUILD)/$(RELEASE)
	cp $(GRAMMAR_SOURCES) $(GENERATED)/parser.h $(BUILD)/$(RELEASE)/grammar/generated
	cd $(BUILD) && tar -czf $(RELEASE)-source.tar.gz --owner=0 --group=0 $(RELEASE) && \
	    tar -czf $(RELEASE)-amalgamation.tar.gz --owner=0 --group=0 $(RELEASE)-amalgamation
	rm -rf $(BUILD)/$(RELEASE)
