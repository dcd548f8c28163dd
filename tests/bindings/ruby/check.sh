#!/bin/sh
# Installs the gem, and runs the example and the behaviours with it.
set -eu
# shellcheck source=tests/bindings/outside.sh
. tests/bindings/outside.sh

GEM_PATH=$(gem environment gempath)
export GEM_PATH GEM_HOME="$outside/gems"
gem install --silent --local --no-document "$package"
holds_libraries "$(find "$GEM_HOME" -type f)"
cp "$root/examples/ruby/multiply_add.rb" "$root/tests/bindings/ruby/behaviours.rb" .
example '1000000 results agree with Ruby' ruby -w multiply_add.rb
behaviours ruby ruby -w behaviours.rb
