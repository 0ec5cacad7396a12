unit_sources = files(
  'arch_test.cc',
  'arrange_test.cc',
  'audit_image_test.cc',
  'command_line_test.cc',
  'database_test.cc',
  'free_space_test.cc',
  'instruction_fields_test.cc',
  'gdb_spelling_test.cc',
  'layout_test.cc',
  'linker_script_test.cc',
  'match_inputs_test.cc',
  'paged_vector_test.cc',
  'parallel_test.cc',
  'patch_test.cc',
  'positions_test.cc',
  'render_test.cc',
  'report_test.cc',
  'sframe_test.cc',
  'state_directory_test.cc',
  'symbol_table_test.cc',
  'version_script_test.cc',
)

configure_file(input: '../../docs/options.md', output: 'options.md', copy: true)

doctest = dependency('doctest')
runner = static_library('runner', 'main.cc', dependencies: doctest, override_options: ['optimization=0'],
  build_by_default: false)
unit_tests = executable('unit-tests', unit_sources, link_whole: runner, dependencies: [core, doctest],
  override_options: ['optimization=0'], build_by_default: false)
test('unit', unit_tests)
