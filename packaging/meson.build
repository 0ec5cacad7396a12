# The names by which compilers find the linker. Each is a relative symbolic link, so an installation can be moved.
# They are made in the build tree too, where the executable is at the top.
bin = get_option('bindir')
libexec = get_option('libexecdir')
bin_from_libexec = run_command(relative_path, get_option('prefix') / libexec, get_option('prefix') / bin,
  check: true).stdout().strip()

install_symlink('ld.reweld', install_dir: bin, pointing_to: 'reweld')
run_command('ln', '-sfn', 'reweld', meson.project_build_root() / 'ld.reweld', check: true)

# Each row is a link's path under libexec/reweld, where it leads once installed, and where in the build tree.
links = [
  ['ld', '..' / bin_from_libexec / 'reweld', '../../reweld'],  # For -B.
  ['run/ld', '../..' / bin_from_libexec / 'reweld', '../../../reweld'],  # For `reweld run`.
]

# LD_PRELOAD names the libraries through the loader's $PLATFORM, so that a program gets those of its own word size.
# AddressSanitizer refuses to start behind a library whose name lacks "libasan.so", lest it lose its interceptors. The
# hook has no symbols to take them with.
platforms = host_machine.cpu_family() == 'x86_64' ? ['x86_64', 'haswell', 'xeon_phi'] : [host_machine.cpu()]
foreach platform : platforms + (has_32_bit_stub ? ['i586', 'i686'] : [])
  foreach name, library : {'libreweld-run-before-libasan.so': 'run', 'libreweld-writes.so': 'writes'}
    target = '../libreweld-@0@.so'.format(platform in platforms ? library : 'empty32')
    links += [['preload' / platform / name, target, target]]
  endforeach
endforeach

fs = import('fs')
foreach link : links
  install_symlink(fs.name(link[0]), install_dir: fs.parent(libexec / 'reweld' / link[0]), pointing_to: link[1])
  in_build_tree = meson.project_build_root() / 'libexec/reweld' / link[0]
  run_command('mkdir', '-p', fs.parent(in_build_tree), check: true)
  run_command('ln', '-sfn', link[2], in_build_tree, check: true)
endforeach

install_man('reweld.1')
install_data('completion.bash', rename: 'reweld', install_dir: get_option('datadir') / 'bash-completion/completions')
install_data('completion.zsh', rename: '_reweld', install_dir: get_option('datadir') / 'zsh/site-functions')
install_data('completion.fish', rename: 'reweld.fish', install_dir: get_option('datadir') / 'fish/vendor_completions.d')
