#include "reweld/watch/source_tree.h"

#include <algorithm>

#include "reweld/base/directories.h"
#include "reweld/base/error.h"
#include "reweld/base/files.h"
#include "reweld/base/terminal.h"
#include "reweld/state/state_directory.h"

namespace reweld {
namespace {

// A file that is written during this many builds in a row is generated, and would keep them going for ever.
constexpr u64 kBuildsToProveGenerated = 3;
// One that was also written between builds is more likely someone's work, but that may have been a build by hand.
constexpr u64 kBuildsToProveEditedFileGenerated = 10;

constexpr std::string_view kSourceExtensions =
    " c cc cp cpp cxx c++ C cppm ixx m mm cu cuh h hh hpp hxx h++ H inc inl ipp tcc tpp def s S sx asm rs zig nim go "
    "f F f90 F90 f95 f03 f08 adb ads pas vala y yy l ll proto td ui qrc ld lds ver mk cmake am ac in toml ";
constexpr std::string_view kBuildFiles =
    " Makefile makefile GNUmakefile CMakeLists.txt meson.build meson.options meson_options.txt ";

bool is_source(std::string_view name) {
  auto listed = [](std::string_view list, std::string_view word) {
    return word.find(' ') == std::string_view::npos && list.find(concat(' ', word, ' ')) != std::string_view::npos;
  };
  const size_t dot = name.rfind('.');
  if (name.starts_with('.')) return false;  // Editors' lock and swap files.
  return listed(kBuildFiles, name) ||
         (dot != std::string_view::npos && listed(kSourceExtensions, name.substr(dot + 1)));
}

}  // namespace

SourceTree::SourceTree(FileEvents& events, std::vector<std::string> roots, std::string build_directory)
    : events_(events), roots_(std::move(roots)), build_directory_(std::move(build_directory)) {
  for (const std::string& root : roots_) scan(root, root);
  sources_.clear();  // Being there is not being written.
}

void SourceTree::build_started() {
  building_ = true;
  builds_++;
}

bool SourceTree::is_skipped(const std::string& directory, const std::string& root) const {
  for (std::string place = directory; place != root; place = directory_of(place)) {
    if (place == build_directory_ || file_name_of(place).starts_with('.')) return true;
    if (status_of(join_path(place, kCacheTagName))) return true;
  }
  return false;
}

bool SourceTree::scan(const std::string& directory, const std::string& root) {
  bool found = false;
  walk_directories(directory, [&](const std::string& place) {
    if (is_skipped(place, root)) return false;
    events_.watch(place, FileEvents::Interest::names_and_contents);
    for (const DirectoryEntry& entry : list_directory(place)) {
      if (!entry.directory && is_source(entry.name)) found |= calls_for_build(join_path(place, entry.name));
    }
    return true;
  });
  return found;
}

bool SourceTree::calls_for_build(const std::string& path) {
  Source& source = sources_[path];
  if (!building_) source = {.edited = true};
  const u64 limit = source.edited ? kBuildsToProveEditedFileGenerated : kBuildsToProveGenerated;
  if (building_ && source.last_build != builds_ && source.builds_in_a_row < limit) {
    source.builds_in_a_row = source.last_build + 1 == builds_ ? source.builds_in_a_row + 1 : 1;
    source.last_build = builds_;
    if (source.builds_in_a_row == limit)
      print_note(concat("every build writes ", path, ", so that starts no more builds"));
  }
  return source.builds_in_a_row < limit;
}

bool SourceTree::notice(const FileEvent& event) {
  bool saved = false;
  for (const std::string& root : roots_) {
    if (is_within(root, event.path)) {
      saved |= scan(root, root);
    } else if (!is_within(event.path, root)) {
      continue;
    } else if (event.directory) {
      saved |= scan(event.path, root);
    } else if (is_source(file_name_of(event.path)) && !is_skipped(directory_of(event.path), root)) {
      saved |= calls_for_build(event.path);
    }
  }
  return saved;
}

}  // namespace reweld
