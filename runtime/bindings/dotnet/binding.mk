# The NuGet package, with each platform's library inside. Its build runs the SDK's analyzers.

DOTNET_ENV = env PATH='$(TOOLCHAINS)/dotnet-sdk/lib/dotnet':"$$PATH" DOTNET_NOLOGO=1 \
    DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 \
    DOTNET_GENERATE_ASPNET_CERTIFICATE=false DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=true
DOTNET_PACKAGE = $(PACKAGES)/Ambi.$(VERSION).nupkg
DOTNET_STAGE = $(BUILD)/dotnet
DOTNET_SOURCES = $(wildcard runtime/bindings/dotnet/*.cs runtime/bindings/dotnet/*.csproj)

deps-dotnet:
	@$(DOTNET_ENV) sh runtime/bindings/toolchain.sh '$(TOOLCHAINS)/dotnet-sdk' dotnet-sdk=10 \
	    sh -c 'dotnet --version | grep "^10\."'

package-dotnet: $(DOTNET_PACKAGE)

$(DOTNET_PACKAGE): $(NATIVE_LIBRARIES) $(DOTNET_SOURCES)
	rm -rf $(DOTNET_STAGE) && mkdir -p $(DOTNET_STAGE) $(@D)
	cp $(DOTNET_SOURCES) $(DOTNET_STAGE)
	$(GATHER_LIBRARIES) $(DOTNET_STAGE)/native
	for file in $(DOTNET_STAGE)/native/linux-*/*.0; do [ ! -e $$file ] || mv $$file $${file%.0}; done
	cp docs/dotnet.md $(DOTNET_STAGE)/README.md
	$(DOTNET_ENV) dotnet pack $(DOTNET_STAGE) --verbosity quiet --disable-build-servers \
	    --source '$(abspath $(@D))' --output '$(abspath $(@D))' -p:Version=$(VERSION)

test-dotnet: package-dotnet
	$(DOTNET_ENV) sh tests/bindings/dotnet/check.sh '$(abspath $(DOTNET_PACKAGE))' '$(abspath $(BUILD))/ambi'

lint-dotnet: package-dotnet
	$(DOTNET_ENV) dotnet format whitespace --folder --verify-no-changes \
	    --include runtime/bindings/dotnet/ examples/dotnet/ tests/bindings/dotnet/
