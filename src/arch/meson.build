sources = files(
  'arch.cc',
  'i386.cc',
  'properties.cc',
  'x86_64.cc',
)
