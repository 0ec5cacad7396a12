sources = files(
  'channel.cc',
  'handover.cc',
  'linked_output.cc',
  'live_settings.cc',
  'process_tree.cc',
)
