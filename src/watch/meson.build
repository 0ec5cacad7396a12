sources = files(
  'build_tree.cc',
  'file_events.cc',
  'input_files.cc',
  'link_graph.cc',
  'processes.cc',
  'relink.cc',
  'shell_job.cc',
  'source_tree.cc',
  'watch_log.cc',
  'watcher.cc',
)
