project('reweld', 'cpp',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=0.62',
  default_options: ['cpp_std=c++20', 'buildtype=release', 'warning_level=2', 'optimization=2', 'b_staticpic=false',
    # Each folder is compiled as one file, which takes less than half the time.
    'unity=on', 'unity_size=100'])

add_project_arguments('-DREWELD_VERSION="@0@"'.format(meson.project_version()), '-Wno-missing-field-initializers',
  language: 'cpp')
compiler = meson.get_compiler('cpp')

# Linked statically where possible: loading shared libraries would cost more than a small patch does.
libraries = [
  dependency('threads'),
  compiler.find_library('dl'),
  dependency('libxxhash').partial_dependency(compile_args: true, includes: true),
  dependency('lmdb', static: true),
  dependency('boost', modules: ['filesystem'], static: true),
  dependency('zlib', static: true),
  dependency('libzstd', static: true),
  compiler.find_library('iberty', static: true),
]

# libiberty's demangler predates the names of C++20's constraints and C++23's explicit object parameters.
llvm_config = find_program('llvm-config-21', 'llvm-config-20', 'llvm-config-19', 'llvm-config', version: '>=18',
  required: false)
if llvm_config.found() and not meson.is_cross_build()
  llvm_paths = run_command(llvm_config, '--includedir', '--libdir', check: true).stdout().split()
  llvm_demangler = compiler.find_library('LLVMDemangle', dirs: llvm_paths[1], static: true, required: false)
  if llvm_demangler.found()
    libraries += declare_dependency(dependencies: llvm_demangler,
      compile_args: ['-isystem' + llvm_paths[0], '-DREWELD_HAS_LLVM_DEMANGLER'])
  endif
endif

# An installed reweld finds its other files relative to itself.
relative_path = ['realpath', '--canonicalize-missing', '--no-symlinks', '--relative-to']
libexec_from_bin = run_command(relative_path, get_option('prefix') / get_option('bindir'),
  get_option('prefix') / get_option('libexecdir'), check: true).stdout().strip()

subdir('src')

# The C library stays shared, because LTO plugins are loaded at run time. Relocating the executable would
# take a twentieth of a small patch's time.
executable('reweld', link_whole: cli, dependencies: core, install: true, link_depends: preload_libraries,
  link_args: ['-no-pie', '-static-libstdc++', '-static-libgcc', '-Wl,--gc-sections'])

subdir('packaging')
subdir('tests')
