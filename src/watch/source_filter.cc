#include "reweld/watch/source_filter.h"

#include <algorithm>

#include "reweld/base/directories.h"
#include "reweld/base/error.h"
#include "reweld/base/files.h"
#include "reweld/base/text.h"
#include "reweld/state/state_directory.h"

namespace reweld {
namespace {

constexpr const char* kWildcards = "*?[";

constexpr std::string_view kSourceExtensions =
    " c cc cp cpp cxx c++ C cppm ixx m mm cu cuh h hh hpp hxx h++ H inc inl ipp tcc tpp def s S sx asm rs zig nim go "
    "f F f90 F90 f95 f03 f08 adb ads pas pp ml mli vala y yy l ll proto td ui qrc ld lds ver mk cmake am ac in toml ";
constexpr std::string_view kBuildFiles =
    " Makefile makefile GNUmakefile CMakeLists.txt meson.build meson.options meson_options.txt ";

bool has_known_name(std::string_view name) {
  auto listed = [](std::string_view list, std::string_view word) {
    return word.find(' ') == std::string_view::npos && list.find(concat(' ', word, ' ')) != std::string_view::npos;
  };
  const size_t dot = name.rfind('.');
  return listed(kBuildFiles, name) ||
         (dot != std::string_view::npos && listed(kSourceExtensions, name.substr(dot + 1)));
}

bool is_editors_own(std::string_view name) {
  return name.starts_with('.') || name.ends_with('~') || (name.starts_with('#') && name.ends_with('#'));
}

// As a line of a .gitignore in `directory`, but it may also be a path as a shell would complete it.
std::optional<PathPattern> parse_ignore_option(std::string_view line, std::string directory) {
  const std::string_view negation = line.substr(0, line.starts_with('!') ? 1 : 0);
  line.remove_prefix(negation.size());
  const bool holds_at_any_depth = line.substr(0, line.size() - 1).find('/') == std::string_view::npos;
  if (holds_at_any_depth || line.starts_with(join_path(directory, "")))
    return PathPattern::parse(concat(negation, line), "/");
  if (!line.starts_with("./") && !line.starts_with("../")) return PathPattern::parse(concat(negation, line), directory);
  for (; line.starts_with("./") || line.starts_with("../"); line.remove_prefix(line.find('/') + 1)) {
    if (line.starts_with("../")) directory = directory_of(directory);
  }
  return PathPattern::parse(concat(negation, '/', line), directory);
}

std::string users_ignore_file() {
  const std::string_view configuration = environment_variable("XDG_CONFIG_HOME");
  return configuration.empty() ? concat(environment_variable("HOME"), "/.config/git/ignore")
                               : concat(configuration, "/git/ignore");
}

}  // namespace

bool is_source_pattern(const SourceSettings& settings, const std::string& place) {
  return place.find_first_of(kWildcards) != std::string::npos && !status_of(join_path(settings.directory, place));
}

SourceFilter::SourceFilter(const SourceSettings& settings, const std::string& place) : settings_(settings) {
  if (is_source_pattern(settings, place)) {
    const size_t start = place.rfind('/', place.find_first_of(kWildcards)) + 1;
    root_ = resolved_path(join_path(settings.directory, place.substr(0, start)));
    wanted_ = PathPattern::parse(concat(start == 0 ? "" : "/", place.substr(start)), root_);
  } else {
    root_ = resolved_path(join_path(settings.directory, place));
  }
  for (const std::string& line : settings.ignored) {
    if (std::optional<PathPattern> pattern = parse_ignore_option(line, settings.directory))
      ignored_.push_back(*pattern);
  }
  find_top();
}

void SourceFilter::find_top() {
  top_ = is_within(root_, settings_.directory) ? settings_.directory : root_;
  for (std::string directory = root_; directory != "/"; directory = directory_of(directory)) {
    if (!status_of(join_path(directory, ".git"))) continue;
    top_ = directory;
    excluded_ = read_patterns(users_ignore_file(), top_);
    std::ranges::move(read_patterns(join_path(top_, ".git/info/exclude"), top_), std::back_inserter(excluded_));
    break;
  }
  // The user has asked for this directory, so the rules that would ignore it cannot be meant for it.
  for (std::string directory = root_; directory != top_; directory = directory_of(directory)) {
    if (!is_ignored_by_git(directory, true)) continue;
    top_ = root_;
    excluded_.clear();
    break;
  }
}

std::vector<std::string> SourceFilter::outer_ignore_files() const {
  std::vector<std::string> files;
  for (std::string directory = root_; settings_.honours_gitignore && directory != top_;) {
    directory = directory_of(directory);
    files.push_back(join_path(directory, kIgnoreFileName));
  }
  return files;
}

// The nearest file that has an opinion decides.
bool SourceFilter::is_ignored_by_git(const std::string& path, bool is_directory) {
  for (std::string directory = path; directory != top_;) {
    directory = directory_of(directory);
    const auto [file, is_new] = ignore_files_.try_emplace(directory);
    if (is_new) file->second = read_patterns(join_path(directory, kIgnoreFileName), directory);
    if (const std::optional<bool> ignored = last_match(file->second, path, is_directory)) return *ignored;
  }
  return last_match(excluded_, path, is_directory).value_or(false);
}

bool SourceFilter::is_ignored(const std::string& path, bool is_directory) {
  if (const std::optional<bool> ignored = last_match(ignored_, path, is_directory)) return *ignored;
  return settings_.honours_gitignore && is_ignored_by_git(path, is_directory);
}

bool SourceFilter::enters(const std::string& directory) {
  return !file_name_of(directory).starts_with('.') && !is_ignored(directory, true) &&
         !status_of(join_path(directory, kCacheTagName));
}

bool SourceFilter::is_source(const std::string& file) {
  const std::string_view name = file_name_of(file);
  const auto has_extension = [&](const std::string& extension) { return name.ends_with('.' + extension); };
  const bool is_wanted = wanted_ ? wanted_->matches(file, false)
                                 : has_known_name(name) || std::ranges::any_of(settings_.extensions, has_extension);
  return is_wanted && !is_editors_own(name) && !is_ignored(file, false);
}

}  // namespace reweld
