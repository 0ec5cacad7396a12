sources = files(
  'relocatable.cc',
  'sections.cc',
)
