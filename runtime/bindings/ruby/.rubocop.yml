AllCops:
  TargetRubyVersion: 3.1
  NewCops: enable
  SuggestExtensions: false

Layout/LineLength:
  Max: 100

# The gem is built from a checkout, and not pushed to a server.
Gemspec/RequireMFA:
  Enabled: false
