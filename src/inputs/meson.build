sources = files(
  'catalog.cc',
  'examiner.cc',
  'inputs.cc',
  'library_path.cc',
  'match_inputs.cc',
  'search_index.cc',
)
