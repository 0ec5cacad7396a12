project('reweld', 'cpp',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=0.61',
  default_options: ['cpp_std=c++20', 'buildtype=release', 'warning_level=2', 'optimization=2'])

add_project_arguments('-DREWELD_VERSION="@0@"'.format(meson.project_version()), '-Wno-missing-field-initializers',
  language: 'cpp')
compiler = meson.get_compiler('cpp')

# Linked statically where possible: loading shared libraries would cost more than a small patch does.
libraries = [
  dependency('threads'),
  dependency('libxxhash').partial_dependency(compile_args: true, includes: true),
  dependency('lmdb', static: true),
  dependency('boost', modules: ['filesystem'], static: true),
  dependency('zlib', static: true),
  dependency('libzstd', static: true),
  compiler.find_library('iberty', static: true),
]

subdir('src')
subdir('tests')
