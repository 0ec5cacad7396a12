# The libraries that `reweld run` and the watcher preload into a build. Their flags are their own, because sanitizers,
# coverage and the C++ library must stay out of other people's programs.
preload_flags = ['-std=c++20', '-O2', '-Wall', '-Wextra', '-shared', '-fPIC', '-fvisibility=hidden', '-fno-exceptions',
  '-nodefaultlibs', '-I' + meson.project_source_root() / 'include'] + (get_option('werror') ? ['-Werror'] : [])
# Ubuntu's compilers turn this on, and its inline open() collides with the tracer's.
preload_flags += '-U_FORTIFY_SOURCE'
protocol = files('../../include/reweld/preload/protocol.h')

# Each row is a file, its source and its flags.
preloaded = [
  ['libreweld-run.so', files('run_hook.cc'), ['-lc']],
  ['libreweld-writes.so', files('write_tracer.cc'), ['-ldl', '-lc']],
]
# The loader complains of a preloaded library that it cannot use, so 32-bit programs get an empty one.
has_32_bit_stub = host_machine.cpu_family() == 'x86_64' and compiler.links('', args: ['-m32', '-shared', '-nostdlib'])
if has_32_bit_stub
  preloaded += [['libreweld-empty32.so', [], ['-m32', '-nostdlib', '-xc++', '/dev/null']]]
endif

preload_directory = get_option('libexecdir') / 'reweld/preload'
preload_libraries = []
foreach library : preloaded
  built = custom_target(library[0], output: library[0], depend_files: [library[1], protocol],
    command: [compiler.cmd_array(), preload_flags, library[1], library[2], '-o', '@OUTPUT@'],
    install: true, install_dir: preload_directory)
  # The build tree has a libexec of its own. The old file may be loaded, and `install` does not write into it.
  preload_libraries += custom_target(output: library[0] + '.copied', input: built, capture: true,
    command: ['install', '-v', '@INPUT@', meson.project_build_root() / 'libexec/reweld/preload'])
endforeach
