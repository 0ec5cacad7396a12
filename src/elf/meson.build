sources += files(
  'archive.cc',
  'eh_frame.cc',
  'elf_file.cc',
  'format.cc',
  'object_file.cc',
  'shared_library.cc',
)
