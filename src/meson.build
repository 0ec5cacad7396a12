headers = include_directories('../include')

# Alone, because it changes the instruction set for the rest of its file.
layers = [static_library('avx2', 'base/hash_avx2.cc', include_directories: headers, dependencies: libraries)]

# A folder may use only those before it.
foreach folder : ['base', 'elf', 'script', 'arch', 'options', 'inputs', 'resolve', 'scan', 'errors', 'layout', 'arrange',
    'render', 'synthetic', 'index', 'steps', 'relocatable', 'state', 'patch', 'lto', 'report', 'verify', 'handover',
    'link', 'watch']
  subdir(folder)
  # The targets' files all use the same names.
  layers += static_library(folder, sources, include_directories: headers, dependencies: libraries,
    override_options: folder == 'arch' ? ['unity=off'] : [])
endforeach
core = declare_dependency(link_with: layers, include_directories: headers, dependencies: libraries)

subdir('preload')
if get_option('live')
  subdir('live')
endif
subdir('cli')
cli = static_library('cli', sources, dependencies: core,
  cpp_args: '-DREWELD_LIBEXEC_FROM_BIN="@0@"'.format(libexec_from_bin))
