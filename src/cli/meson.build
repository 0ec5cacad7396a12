sources = files(
  'arguments.cc',
  'build_environment.cc',
  'clean_command.cc',
  'crash_retry.cc',
  'heap.cc',
  'link_command.cc',
  'main.cc',
  'recorded_outputs.cc',
  'run_command.cc',
  'status_command.cc',
  'verify_command.cc',
  'watch_command.cc',
)
