sources += files(
  'adopt.cc',
  'full_link.cc',
  'history.cc',
  'inspect.cc',
  'invocation.cc',
  'link.cc',
  'lto.cc',
  'patch_link.cc',
  'plugin_host.cc',
  'report.cc',
  'verify.cc',
)
