sources = files(
  'fresh_mode.cc',
  'resolve.cc',
  'steps.cc',
)
