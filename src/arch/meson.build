sources = files(
  'aarch64.cc',
  'aarch64_errata.cc',
  'arch.cc',
  'i386.cc',
  'instruction_fields.cc',
  'properties.cc',
  'x86_64.cc',
)
