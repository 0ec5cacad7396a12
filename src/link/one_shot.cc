#include "reweld/link/one_shot.h"

#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <span>

#include "reweld/base/directories.h"
#include "reweld/base/error.h"
#include "reweld/base/files.h"
#include "reweld/base/text.h"
#include "reweld/handover/process_tree.h"
#include "reweld/state/output_file.h"

namespace reweld {
namespace {

constexpr std::string_view kWheel = "a Python wheel";

// Variables that a tool sets for its build, and that nobody keeps in a shell's profile.
struct PackagingVariable {
  const char* name;
  std::string_view package;
};
constexpr std::array kPackagingVariables{
    PackagingVariable{"DEB_BUILD_ARCH", "a Debian package"},
    PackagingVariable{"DH_INTERNAL_BUILDFLAGS", "a Debian package"},
    PackagingVariable{"RPM_PACKAGE_NAME", "an RPM package"},
    PackagingVariable{"RPM_BUILD_ROOT", "an RPM package"},
    PackagingVariable{"CONDA_BUILD", "a conda package"},
    PackagingVariable{"CONDA_BUILD_STATE", "a conda package"},
    PackagingVariable{"PEP517_BUILD_BACKEND", kWheel},
    PackagingVariable{"_PYPROJECT_HOOKS_BUILD_BACKEND", kWheel},
};

using CommandWords = std::span<const std::string_view>;

bool was_started_by(bool (*is_tool)(CommandWords)) {
  for (pid_t process = getppid(); process != 0;) {
    const std::string command = process_file(process, "cmdline");
    if (is_tool(split(command, '\0'))) return true;
    // The line reads "ID (NAME) STATE PARENT ...", and the name may hold anything.
    const std::string status = process_file(process, "stat");
    const std::vector<std::string_view> fields = split(std::string_view(status).substr(status.rfind(')') + 1), ' ');
    if (fields.size() <= 2) break;
    process = std::stoi(std::string(fields[2]));
  }
  return false;
}

// The first word that is neither a toolchain, an option nor an option's value.
std::string_view subcommand_of(CommandWords words) {
  for (size_t i = 1; i < words.size(); i++) {
    if (!words[i].starts_with('-') && !words[i].starts_with('+')) return words[i];
    if (words[i] == "--config" || words[i] == "--color" || words[i] == "-C" || words[i] == "-Z") i++;
  }
  return "";
}

bool is_cargo_install(CommandWords words) {
  return file_name_of(words[0]) == "cargo" && subcommand_of(words) == "install";
}

bool is_wheel_builder(CommandWords words) {
  const std::string_view program = file_name_of(words[0]);
  if (program == "maturin" || program == "uv" || program == "poetry") return subcommand_of(words) == "build";
  return program.starts_with("python") && std::ranges::any_of(words, [](std::string_view word) {
           return word == "bdist_wheel" || word.find("build_wheel") != std::string_view::npos;
         });
}

// setuptools packs all that it finds in this directory, whichever of its commands put it there.
bool is_staged_by_setuptools(const std::string& output) {
  return fnmatch("*/lib.linux-*/*", join_path(current_directory(), output).c_str(), 0) == 0;
}

// What is being packaged, such as "a Python wheel", if this link's output is about to be shipped. Otherwise empty.
std::string_view package_being_built(const std::string& output) {
  for (const PackagingVariable& variable : kPackagingVariables) {
    const std::string_view value = environment_variable(variable.name);
    if (!value.empty() && value != "0") return variable.package;
  }
  // Other tools leave no mark. Looking at processes takes time, so only the links that may be theirs do it.
  const bool is_rust = !environment_variable("CARGO").empty();
  if (is_rust && was_started_by(is_cargo_install)) return "`cargo install`";
  if (is_staged_by_setuptools(output)) return kWheel;
  return output.ends_with(".so") && was_started_by(is_wheel_builder) ? kWheel : "";
}

bool is_configure_probe(const std::string& output) {
  const std::string path = output.starts_with('/') ? output : concat(current_directory(), '/', output);
  constexpr std::array kProbeDirectories{"/meson-private/", "/CMakeScratch/TryCompile-", "/CMakeFiles/CMakeTmp/",
                                         "/CompilerIdC/", "/CompilerIdCXX/"};
  return file_name_of(output).starts_with("conftest") || file_name_of(output).starts_with("libconftest") ||
         std::ranges::any_of(kProbeDirectories,
                             [&](const char* part) { return path.find(part) != std::string::npos; }) ||
         (file_name_of(output) == "a.out" &&
          status_of("conftest.c").has_value() + status_of("conftest.cpp").has_value() != 0);
}

}  // namespace

std::string reason_for_one_shot(const Options& options) {
  if (options.incremental == false) return "--no-incremental was given";
  if (!options.incremental && environment_variable("REWELD_INCREMENTAL") == "0") return "REWELD_INCREMENTAL is 0";
  if (options.kind == OutputKind::relocatable) return "-r makes an object, not a program";
  if (options.emit_relocations) return "--emit-relocs is for tools that rewrite the output";
  if (options.flat_binary) return "a flat binary has no room for patches";
  if (options.chooses_addresses()) return "a script or an option chooses addresses";
  if (options.compress_debug_sections != Compression::none) return "compressed debug sections cannot be patched";
  if (!options.compressed_sections.empty()) return "compressed sections cannot be patched";
  if (!options.section_headers || options.debug_file) return "the output is stripped once it is made";
  if (options.separate_orphans || !options.separate_sections.empty()) return "--unique gives several sections one name";
  if (options.unique_local_names) return "-z unique-symbol numbers the symbols of all inputs together";
  if (options.honour_pure_code) return "--xosegment makes segments depend on all inputs together";
  if (must_be_written_through(options.output)) return "the output is not a regular file";
  if (is_configure_probe(options.output)) return "this looks like a build system's probe";
  if (options.incremental || environment_variable("REWELD_INCREMENTAL") == "1") return "";
  const std::string_view package = package_being_built(options.output);
  return package.empty() ? "" : concat("this link is part of ", package);
}

}  // namespace reweld
