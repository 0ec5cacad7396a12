sources += files(
  'history.cc',
  'invocation.cc',
  'lto.cc',
  'plugin_host.cc',
  'report.cc',
)
