sources = files(
  'database.cc',
  'image_checksum.cc',
  'publish.cc',
  'recorded_command.cc',
  'records.cc',
  'seal.cc',
  'state_directory.cc',
)
