# The names by which compilers find the linker. Each is a relative symbolic link, so an installation can be moved.
# They are made in the build tree too, where the executable is at the top.
bin = get_option('bindir')
libexec = get_option('libexecdir')
bin_from_libexec = run_command(relative_path, get_option('prefix') / libexec, get_option('prefix') / bin,
  check: true).stdout().strip()

install_symlink('ld.reweld', install_dir: bin, pointing_to: 'reweld')
run_command('ln', '-sfn', 'reweld', meson.project_build_root() / 'ld.reweld', check: true)

foreach link : [
  ['reweld', 'ld', '..'],  # For -B.
  ['reweld/run', 'ld', '../..'],  # For `reweld run`.
  ['reweld/run', 'real-ld', '../..'],
]
  folder = link[0]
  name = link[1]
  up = link[2]
  install_symlink(name, install_dir: libexec / folder, pointing_to: up / bin_from_libexec / 'reweld')
  in_build_tree = meson.project_build_root() / 'libexec' / folder
  run_command('mkdir', '-p', in_build_tree, check: true)
  run_command('ln', '-sfn', up / '../reweld', in_build_tree / name, check: true)
endforeach

install_man('reweld.1')
install_data('completion.bash', rename: 'reweld', install_dir: get_option('datadir') / 'bash-completion/completions')
install_data('completion.zsh', rename: '_reweld', install_dir: get_option('datadir') / 'zsh/site-functions')
install_data('completion.fish', rename: 'reweld.fish', install_dir: get_option('datadir') / 'fish/vendor_completions.d')
