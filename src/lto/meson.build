sources = files(
  'lto.cc',
  'plugin_host.cc',
)
