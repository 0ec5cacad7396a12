sources += files(
  'demangle.cc',
  'diagnostics.cc',
  'error.cc',
  'files.cc',
  'hash.cc',
  'hash_avx2.cc',
  'mapped_file.cc',
  'parallel.cc',
)
