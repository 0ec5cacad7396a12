sources = files(
  'history.cc',
  'inspect.cc',
  'link_map.cc',
  'lost_definitions.cc',
  'report.cc',
  'side_outputs.cc',
)
