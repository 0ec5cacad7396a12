unit_sources = files(
  'main.cc',
  'parallel_test.cc',
  'report_test.cc',
  'state_directory_test.cc',
)

unit_tests = executable('unit-tests', unit_sources, dependencies: [core, dependency('doctest')],
  override_options: ['optimization=0'], build_by_default: false)
test('unit', unit_tests)
