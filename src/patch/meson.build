sources = files(
  'patch_mode.cc',
  'runs.cc',
  'sections.cc',
  'slots.cc',
  'thread_block.cc',
)
