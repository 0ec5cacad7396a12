sources = files(
  'call_clusters.cc',
  'ctf_merging.cc',
  'equal_nodes.cc',
  'foldable.cc',
  'folding.cc',
  'landing_pads.cc',
  'ordering.cc',
  'random_padding.cc',
  'sections.cc',
  'shapes.cc',
  'similarity.cc',
  'unique_names.cc',
)
