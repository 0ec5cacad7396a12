sources += files(
  'recorded_command.cc',
  'state_directory.cc',
)
