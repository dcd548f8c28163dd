AllCops:
  TargetRubyVersion: 3.1
  NewCops: enable
  SuggestExtensions: false
  Exclude: [lib/ambi/declarations.rb] # generated

Layout/LineLength:
  Max: 100

# The gem is built from a checkout, and not pushed to a server.
Gemspec/RequireMFA:
  Enabled: false
