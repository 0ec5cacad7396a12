sources += files(
  'fillers.cc',
  'headers.cc',
  'image.cc',
  'object.cc',
  'render.cc',
  'sites.cc',
  'symbols.cc',
)
