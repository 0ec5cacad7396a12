sources = files(
  'checks.cc',
  'needs.cc',
  'optional_warnings.cc',
  'relocation_rule.cc',
  'scan.cc',
  'split_stacks.cc',
)
