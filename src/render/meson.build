sources = files(
  'chain_gaps.cc',
  'fillers.cc',
  'flat_binary.cc',
  'headers.cc',
  'image.cc',
  'object.cc',
  'relocatable.cc',
  'render.cc',
  'sites.cc',
  'symbols.cc',
)
