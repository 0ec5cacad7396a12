sources += files(
  'arch.cc',
  'x86_64.cc',
)
