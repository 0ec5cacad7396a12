#pragma once

#include "loader.h"
#include "neighbours.h"

namespace reweld {

// The section in which each object of a patch lists the addresses that the link gave its sections.
inline constexpr std::string_view kPlacesSection = ".reweld.places";

// What new code needs of the process's other modules.
class Imports {
 public:
  Imports(Plan& plan, Loader& loader, Neighbours& neighbours) : plan_(plan), loader_(loader), neighbours_(neighbours) {}

  // What the loader would bind the name to. 0 if it is weak and absent. If its library has yet to be loaded, the
  // address is made up, so that all else that may refuse the update can come first.
  Import find(const Binding& binding, bool is_weak);
  [[nodiscard]] bool lacks_libraries() const { return std::ranges::count(libraries_, 0U, &Library::handle) != 0; }
  void load_libraries();
  // The number by which a library's code asks for its own thread-locals.
  u64 module_number();
  // The distance from the thread pointer to a library's own thread-local.
  u64 thread_offset(u64 offset_in_block);
  void require_unique(const Binding& binding, const std::string& description);

 private:
  struct Library {
    std::string name;
    u64 handle = 0;
  };

  Plan& plan_;
  Loader& loader_;
  Neighbours& neighbours_;
  std::vector<Library> libraries_;
};

// An object for the linker: those pieces of a replacement that go into the patch, with every reference to what the
// process already has turned into a fixed address.
struct PatchObject {
  struct Site {
    u32 section = 0;
    u64 field = 0;
    ImportSite site;  // Its instruction counts from the section too.
  };

  std::vector<u8> bytes;
  u64 memory_size = 0;
  u64 alignment = 1;
  // Its list of places has a word for each section. Those of the replacement have their old indices.
  u32 section_count = 0;
  u32 glue_code = 0;
  u32 zeroed_data = 0;                // Begins with `reserved` bytes.
  std::map<u32, u64> common_offsets;  // By piece, in the zeroed data.
  std::map<Hash, u64> stub_offsets;   // By import, in the glue code.
  std::vector<Site> sites;
};

PatchObject make_patch_object(const Plan& plan, const Replacement& replacement, Imports& imports, u64 reserved);

}  // namespace reweld
