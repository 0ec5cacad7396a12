sources = files(
  'full_link.cc',
  'invocation.cc',
  'link.cc',
  'one_shot.cc',
  'patch_link.cc',
)
