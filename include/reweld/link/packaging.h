#pragma once

#include <string>
#include <string_view>

namespace reweld {

// What is being packaged, such as "a Python wheel", if this link's output is about to be shipped. Otherwise empty.
std::string_view package_being_built(const std::string& output);

}  // namespace reweld
