sources += files(
  'demangle.cc',
  'diagnostics.cc',
  'directories.cc',
  'error.cc',
  'files.cc',
  'hash.cc',
  'hash_avx2.cc',
  'json.cc',
  'mapped_file.cc',
  'parallel.cc',
  'text.cc',
  'time_trace.cc',
)
