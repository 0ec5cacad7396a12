sources = files(
  'full_link.cc',
  'invocation.cc',
  'link.cc',
  'one_shot.cc',
  'packaging.cc',
  'patch_link.cc',
  'record_link.cc',
)
