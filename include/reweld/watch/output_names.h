#pragma once

#include <optional>
#include <string>

// Build tools give an output a second name for their users, as cargo does with a hard link from deps/app-HASH to app.
namespace reweld {

// The output itself if it has no such name.
std::string known_name_of(const std::string& output);
// The reverse: the recorded output that a user knows by this name.
std::optional<std::string> output_behind(const std::string& name);

// Whether cargo made the output for its own use: a build script, a macro or a test.
bool is_cargos_own(const std::string& output);

// With its directory resolved. The output itself may be a symbolic link, or absent.
std::string real_name_of(const std::string& output);
bool is_same_file(const std::string& one, const std::string& other);
std::string without_leading_dot(std::string path);

}  // namespace reweld
