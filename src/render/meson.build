sources = files(
  'branch_chains.cc',
  'carry_over.cc',
  'chain_gaps.cc',
  'far_branches.cc',
  'fillers.cc',
  'flat_binary.cc',
  'image.cc',
  'inputs.cc',
  'object.cc',
  'sites.cc',
  'stored_sites.cc',
  'symbols.cc',
)
