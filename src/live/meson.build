# Only this executable loads libdw and Zydis, so that the linker does not have to.
live_sources = files(
  'alignment.cc',
  'check_changes.cc',
  'closures.cc',
  'command.cc',
  'commit.cc',
  'compare.cc',
  'debug_info.cc',
  'detour.cc',
  'hazards.cc',
  'image.cc',
  'imports.cc',
  'instructions.cc',
  'loader.cc',
  'local_statics.cc',
  'lost_names.cc',
  'main.cc',
  'match_entities.cc',
  'match_units.cc',
  'module.cc',
  'neighbours.cc',
  'old_code.cc',
  'output.cc',
  'patch.cc',
  'patch_object.cc',
  'patch_pieces.cc',
  'pause.cc',
  'pieces.cc',
  'plan.cc',
  'process.cc',
  'stack.cc',
  'updater.cc',
)
# Its time goes to libdw and the kernel, so optimising harder would only slow the build.
live_options = get_option('optimization') in ['2', '3'] ? ['optimization=1'] : []
live = executable('reweld-live', live_sources, override_options: live_options,
  dependencies: [core, dependency('libdw'), compiler.find_library('Zydis')],
  link_args: '-Wl,--gc-sections', install: true, install_dir: get_option('libexecdir') / 'reweld')
# The build tree has a libexec of its own. The old file may be running, and `install` does not write into it.
custom_target('live', output: 'reweld-live.copied', input: live, capture: true, build_by_default: true,
  command: ['install', '-v', '@INPUT@', meson.project_build_root() / 'libexec/reweld'])
