project('lmdb', 'c', version: '0.9.24', license: 'OLDAP-2.8')

folder = 'libraries/liblmdb'
threads = dependency('threads')
lmdb_dep = declare_dependency(
  link_with: static_library('lmdb', folder / 'mdb.c', folder / 'midl.c', dependencies: threads,
    override_options: ['warning_level=0', 'werror=false']),
  include_directories: include_directories(folder, is_system: true),
  dependencies: threads)
