# scripts/fuzz sets up a build for these: they need clang, and everything compiled with its coverage hooks.
foreach name : ['archive', 'ctf', 'debug_index', 'dependent_libraries', 'dwarf', 'eh_frame', 'list', 'object',
  'profile', 'response_file', 'script', 'sframe', 'shared_library']
  executable(name, 'entry.cc', name + '_fuzzer.cc', dependencies: core, link_args: '-fsanitize=fuzzer')
endforeach
