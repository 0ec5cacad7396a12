#pragma once

#include <string>

#include "reweld/options/options.h"

namespace reweld {

// The file to read for `path`, under --remap-inputs and --chroot. `input` counts the inputs that are named before it.
std::string actual_path(const Options& options, std::string_view path, size_t input = SIZE_MAX);

// `list` is joined with colons. An empty path, or one that it has, is not added.
void add_to_path_list(std::string& list, std::string_view path);

}  // namespace reweld
