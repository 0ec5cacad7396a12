sources = files(
  'errors.cc',
  'hints.cc',
  'near_miss.cc',
  'places.cc',
)
