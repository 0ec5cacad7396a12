sources += files(
  'history.cc',
  'invocation.cc',
  'report.cc',
)
