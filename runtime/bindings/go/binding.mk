# The Go module. The package has the library's source in place of the file that links to it.

GO_ENV = env PATH='$(TOOLCHAINS)/go/bin':"$$PATH" CC='$(CC)' CGO_ENABLED=1 GOTOOLCHAIN=local GOPROXY=off
GO_MODULE = ambi-go-$(VERSION)
GO_PACKAGE = $(PACKAGES)/$(GO_MODULE).tar.gz
GO_SOURCES = $(filter-out %/installed.go,$(wildcard runtime/bindings/go/*.go runtime/bindings/go/go.mod))
GO_PROGRAMS = examples/go/square.go tests/bindings/go/behaviours.go

deps-go:
	@$(GO_ENV) sh runtime/bindings/toolchain.sh '$(TOOLCHAINS)/go' 'go>=1.22' go doc reflect.TypeFor

package-go: $(GO_PACKAGE)

$(GO_PACKAGE): $(GO_SOURCES) $(AMALGAMATION)/ambi.c
	rm -rf $(BUILD)/$(GO_MODULE) && mkdir -p $(BUILD)/$(GO_MODULE) $(@D)
	cp $^ $(PUBLIC_HEADERS) $(BUILD)/$(GO_MODULE)
	tar -czf $@ --owner=0 --group=0 -C $(BUILD) $(GO_MODULE)

test-go: package-go
	$(GO_ENV) sh tests/bindings/go/check.sh '$(abspath $(GO_PACKAGE))' '$(abspath $(BUILD))/ambi'

lint-go: $(BUILD)/libambi.so
	$(GO_ENV) gofmt -d runtime/bindings/go $(GO_PROGRAMS) | (! grep '')
	cd runtime/bindings/go && for files in . $(abspath $(GO_PROGRAMS)); do \
	    $(GO_ENV) PKG_CONFIG=true CGO_CFLAGS='$(addprefix -I,$(abspath $(dir $(PUBLIC_HEADERS))))' \
	    CGO_LDFLAGS='-L$(abspath $(BUILD)) -lambi' go vet $$files || exit; done
