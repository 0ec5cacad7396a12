sources = files(
  'call_clusters.cc',
  'equal_nodes.cc',
  'foldable.cc',
  'folding.cc',
  'ordering.cc',
  'sections.cc',
  'shapes.cc',
  'unique_names.cc',
)
