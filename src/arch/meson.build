sources = files(
  'arch.cc',
  'i386.cc',
  'x86_64.cc',
)
