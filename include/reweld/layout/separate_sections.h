#pragma once

#include "reweld/elf/object_file.h"
#include "reweld/options/options.h"

// The input sections that options keep out of the output section which they would join.
namespace reweld {

// --unique: whether it gets an output section all to itself. An orphan is a section that no pattern takes.
bool is_kept_apart(const Options& options, const ObjectFile& object, u32 section, bool is_orphan);

// -z keep-text-section-prefix: the name of its output section, such as .text.hot. Empty for any other.
std::string_view kept_text_prefix(const Options& options, const ObjectFile& object, u32 section);

}  // namespace reweld
