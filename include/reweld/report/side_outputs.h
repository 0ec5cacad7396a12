#pragma once

#include "reweld/layout/placement.h"

namespace reweld {

// What a link writes besides its output. Each function does nothing unless the options ask for it.

// These need no input open, so they serve every mode.
void write_dependency_file(const Options& options, const Catalog& catalog);
// --trace and -y, once names are resolved. They matter most when the link is about to fail.
void print_traces(const Program& program);
// A patch writes its map and time trace last, but must not change the output if that is bound to fail.
void check_late_files_can_be_written(const Options& options);
// Where -Map and --cref go: a file, or "-" for standard output.
std::string map_path(const Options& options);

// These need every input open.
void note_collected_sections(const Program& program, Diagnostics& diagnostics);
void print_memory_usage(const Layout& layout);
// -Map and --cref.
void write_link_map(const Program& program, const Placement& placement);
std::string link_map_of(const Program& program, const Placement& placement);

}  // namespace reweld
