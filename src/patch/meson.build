sources = files(
  'chains.cc',
  'compaction.cc',
  'patch_mode.cc',
  'runs.cc',
  'sections.cc',
  'slots.cc',
  'strings.cc',
  'thread_block.cc',
)
