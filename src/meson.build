sources = []
foreach folder : ['base', 'elf', 'options', 'arch', 'resolve', 'layout', 'render', 'state', 'patch', 'link', 'watch', 'cli']
  subdir(folder)
endforeach

headers = include_directories('../include')
core = declare_dependency(
  link_with: static_library('reweld', sources, include_directories: headers, dependencies: libraries,
    cpp_pch: 'pch/standard_library.h'),
  include_directories: headers,
  dependencies: libraries)
