sources = files(
  'emitted_relocations.cc',
  'relocatable.cc',
  'sections.cc',
)
