sources = files(
  'resolve.cc',
)
