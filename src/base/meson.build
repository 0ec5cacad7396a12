sources = files(
  'demangle.cc',
  'diagnostics.cc',
  'directories.cc',
  'error.cc',
  'files.cc',
  'hash.cc',
  'json.cc',
  'mapped_file.cc',
  'parallel.cc',
  'terminal.cc',
  'text.cc',
  'time_trace.cc',
)
