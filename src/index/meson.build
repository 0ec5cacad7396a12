sources = files(
  'debug_index.cc',
  'gdb_audit.cc',
  'gdb_builder.cc',
  'gdb_editor.cc',
  'gdb_format.cc',
  'gdb_index.cc',
  'gdb_inputs.cc',
  'merged_names.cc',
  'name_table.cc',
)
