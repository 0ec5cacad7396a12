sources = files(
  'arguments.cc',
  'arrangement_options.cc',
  'command_line.cc',
  'error_script.cc',
  'keyword_options.cc',
  'llvm_options.cc',
  'option_table.cc',
  'path_options.cc',
  'response_files.cc',
  'scripts.cc',
  'supported_options.cc',
  'unsupported_options.cc',
)
