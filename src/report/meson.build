sources = files(
  'arrangement.cc',
  'extractions.cc',
  'history.cc',
  'inspect.cc',
  'link_map.cc',
  'lost_definitions.cc',
  'relative_relocations.cc',
  'report.cc',
  'reproduction.cc',
  'side_outputs.cc',
  'why_live.cc',
)
