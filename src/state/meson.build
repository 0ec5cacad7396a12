sources = files(
  'database.cc',
  'publish.cc',
  'recorded_command.cc',
  'records.cc',
  'seal.cc',
  'state_directory.cc',
)
