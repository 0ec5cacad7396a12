project('xxhash', version: '0.8.1', license: 'BSD-2-Clause')

# reweld inlines all of it, so the header is enough.
xxhash_dep = declare_dependency(include_directories: include_directories('.', is_system: true))
