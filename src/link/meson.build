sources += files(
  'history.cc',
  'report.cc',
)
