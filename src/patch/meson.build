sources = files(
  'frame_index.cc',
  'place_changes.cc',
  'render_changes.cc',
  'runs.cc',
  'sections.cc',
  'sites.cc',
  'slots.cc',
  'thread_block.cc',
)
