# The Ruby gem, with each platform's library inside. Ruby comes from the system's packages.

RUBY_GEM = $(PACKAGES)/ambi-$(VERSION).gem
RUBY_STAGE = $(BUILD)/ruby

deps-ruby:
	@set -e; . $(PACKAGING)/system-packages.sh; want 'ruby ruby-ffi' ruby -rffi -e ''; \
	    want rubocop command -v rubocop; install_wanted

package-ruby: $(RUBY_GEM)

$(RUBY_GEM): $(NATIVE_LIBRARIES) $(shell find runtime/bindings/ruby -name '*.rb' -o -name '*.gemspec')
	rm -rf $(RUBY_STAGE) && mkdir -p $(RUBY_STAGE) $(@D)
	cp -R runtime/bindings/ruby/lib runtime/bindings/ruby/ambi.gemspec $(RUBY_STAGE)
	$(GATHER_LIBRARIES) $(RUBY_STAGE)/lib/ambi/native
	cd $(RUBY_STAGE) && AMBI_VERSION=$(VERSION) gem build --silent --output '$(abspath $@)' ambi.gemspec

test-ruby: package-ruby
	sh tests/bindings/ruby/check.sh '$(abspath $(RUBY_GEM))' '$(abspath $(BUILD))/ambi'

lint-ruby:
	rubocop --cache false --format quiet --config runtime/bindings/ruby/.rubocop.yml \
	    runtime/bindings/ruby examples/ruby tests/bindings/ruby
