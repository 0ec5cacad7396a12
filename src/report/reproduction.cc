// --reproduce packs a link so that `ld @response.txt` repeats it anywhere. Files at or below the current directory keep
// their paths, since those can end up in the output. All others lie under root/, where --chroot and --remap-inputs
// lead.

#include <algorithm>
#include <set>

#include "reweld/base/directories.h"
#include "reweld/base/mapped_file.h"
#include "reweld/base/tar_writer.h"
#include "reweld/base/text.h"
#include "reweld/options/command_line.h"
#include "reweld/report/explanations.h"
#include "reweld/report/side_outputs.h"
#include "reweld/script/text_file.h"

namespace reweld {
namespace {

constexpr std::string_view kPackedRoot = "root";
constexpr std::string_view kResponseFile = "/response.txt";
constexpr std::string_view kVersionFile = "/version.txt";

// As a line of a response file.
std::string response_line(std::string_view word) {
  std::string line = word.empty() ? "''" : "";
  for (const char c : word) line += concat(is_space(c) || c == '\\' || c == '"' || c == '\'' ? "\\" : "", c);
  return line + '\n';
}

std::string glob_for(std::string_view path) {
  std::string glob;
  for (const char c : path)
    glob += c == '=' ? "?" : concat(c == '*' || c == '?' || c == '[' || c == '\\' ? "\\" : "", c);
  return glob;
}

// Takes the dots out of a path, going by the names alone. `left` gets the directories that it only passes through.
// Absent if it leads above its start.
std::optional<std::string> without_dots(std::string_view path, std::vector<std::string>& left) {
  std::string plain;
  for (const std::string_view part : split(path, '/')) {
    if (part == "..") {
      if (plain.empty() && !path.starts_with('/')) return std::nullopt;
      left.push_back(plain);
      plain.resize(std::min(plain.rfind('/'), plain.size()));
    } else if (!part.empty() && part != ".") {
      plain += concat('/', part);
    }
  }
  return plain;
}

class Packer {
 public:
  explicit Packer(const std::string& path) : tar_(path), top_(file_name_of(path)) {
    top_ = top_.size() > 4 && top_.ends_with(".tar") ? top_.substr(0, top_.size() - 4) : top_ + ".d";
  }

  void add_input(const std::string& path) {
    const std::optional<FileStatus> status = status_of(path);
    if (!status || !status->regular || !named_.insert(path).second) return;
    std::vector<std::string> passed;
    std::optional<std::string> place = path.starts_with('/') ? std::nullopt : without_dots(path, passed);
    const std::string real = resolved_path(path);
    // Behind a symbolic link, .. leads elsewhere than the names say, and another input may lie there.
    const auto means_other_file = [&](const std::string& name) { return resolved_path(name) != real; };
    std::string directory = top_;
    if (!place || *place == kResponseFile || *place == kVersionFile || means_other_file('.' + *place)) {
      directory += concat('/', kPackedRoot);
      passed.clear();
      place = without_dots(join_path(current_directory(), path), passed);
      const bool is_displaced = means_other_file(*place);
      if (is_displaced) place = real;
      if (is_displaced || !path.starts_with('/'))
        response_ += response_line(concat("--remap-inputs=", glob_for(path), '=', kPackedRoot, *place));
    }
    for (const std::string& name : passed) {
      if (packed_.insert(directory + name).second) tar_.add_directory(directory + name);
    }
    if (packed_.insert(directory + *place).second) tar_.add_file(directory + *place, MappedFile(path).bytes());
  }

  void add_word(std::string_view word) { response_ += response_line(word); }

  void finish() {
    tar_.add_file(concat(top_, kResponseFile), as_bytes(response_));
    tar_.add_file(concat(top_, kVersionFile), as_bytes(version_text()));
    tar_.finish();
  }

 private:
  TarWriter tar_;
  std::string top_;
  std::string response_ = concat("--chroot=", kPackedRoot, '\n');
  std::set<std::string> named_;
  std::set<std::string> packed_;
};

}  // namespace

void write_reproduction(const Options& options, std::span<const std::string> arguments,
                        std::span<const std::string> files) {
  if (options.explanations.reproduction_file.empty()) return;
  Packer packer(options.explanations.reproduction_file);
  for (const std::string& path : files) packer.add_input(path);
  for (size_t i = 0; i < arguments.size(); i++) {
    const std::string_view word = std::string_view(arguments[i]).substr(arguments[i].starts_with("--") ? 1 : 0);
    if (word == "-reproduce") i++;
    if (word != "-reproduce" && word != "-repro" && !word.starts_with("-reproduce=")) packer.add_word(arguments[i]);
  }
  // The link is repeated without this environment.
  if (!options.run_path.empty() && options.run_path == environment_variable("LD_RUN_PATH"))
    packer.add_word("-rpath=" + options.run_path);
  if (const std::string_view path = environment_variable("LD_LIBRARY_PATH"); !path.empty())
    packer.add_word(concat("-rpath-link=", path));
  // The directories that these were in are not packed.
  const Explanations& asked = options.explanations;
  const std::initializer_list<std::pair<std::string_view, std::string>> outputs{
      {"--output=", options.output},
      {"-Map=", map_path(options)},
      {"--dependency-file=", options.dependency_file},
      {"--separate-debug-file=", options.debug_file.value_or("")},
      {"--time-trace-file=", options.time_trace_file},
      {"--why-extract=", asked.why_extract_file},
      {"--print-archive-stats=", asked.archive_statistics_file},
      {"--print-symbol-order=", asked.symbol_order_file},
      {"--print-gc-sections=", options.print_gc_sections ? asked.collected_sections_file : ""}};
  for (const auto& [option, path] : outputs) {
    if (path != file_name_of(path) && !file_name_of(path).empty()) packer.add_word(concat(option, file_name_of(path)));
  }
  packer.finish();
}

}  // namespace reweld
