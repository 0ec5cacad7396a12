sources = files(
  'arguments.cc',
  'command_line.cc',
  'keyword_options.cc',
  'option_table.cc',
  'response_files.cc',
  'scripts.cc',
  'supported_options.cc',
  'unsupported_options.cc',
)
