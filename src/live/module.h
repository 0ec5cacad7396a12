#pragma once

#include "pieces.h"

namespace reweld {

// A function or variable that a process has.
struct Entity {
  PieceKind kind = PieceKind::function;
  u64 address = 0;  // It never changes. Of a thread-local, the offset in its module's block.
  // Where `home` has its newest code or initial value. The address of a function that was replaced holds a jump there.
  u64 current = 0;
  u64 size = 0;
  LoadedImage home;
  Declaration declaration;
  Extent cold_part;
  std::vector<u64> side_entries;  // Copies of it that short jumps lead to.

  [[nodiscard]] std::string describe() const { return reweld::describe(declaration, declaration.symbol); }
};

// What a process has of one object.
struct Unit {
  LinkedObject object;
  u32 id = 0;  // Of an object in the baseline, its position.
  // The rest is filled in when the object is first replaced.
  bool is_read = false;
  std::string source;
  std::string obstacle;
  bool is_optimised = false;
  std::unordered_map<std::string, std::vector<Shape>> shapes;
  std::map<std::string, bool> unstored;
  std::vector<Hash> members;
  std::vector<ListPart> lists;
};

struct Call {
  u64 callee = 0;
  bool has_handler = false;  // For exceptions that come out of it.
};

// Code that has been replaced, and that some thread may still be inside.
struct OldCode {
  Hash key;
  Entity entity;  // As it was.
  bool is_optimised = false;
  bool has_diverged = false;  // Its instructions are not those of the current code.
  u32 unit = 0;
  std::vector<Call> calls;
  bool is_running = false;  // When the process was last stopped.
};

struct Import {
  u64 address = 0;
  u64 stub = 0;  // A jump to it that 32 bits can reach.
};

// All that a process runs of a module, after any number of updates. It never changes, so forks can share it.
struct Version {
  Hash digest;  // Of the link.
  std::vector<std::shared_ptr<const Unit>> units;
  u32 next_unit = 0;
  // Those of the units that have been read. Removed ones stay, so that undoing an edit finds their state.
  std::map<Hash, Entity> entities;
  std::map<Hash, Import> imports;  // Those that the module's own tables lack.
  std::vector<OldCode> old_code;
  // Those that links have dropped, for when they return.
  std::vector<std::shared_ptr<const Unit>> removed_units;
};

// The key of a local symbol among the entities. That of a global one is the hash of its name.
Hash local_key(u32 unit, std::string_view symbol, const Declaration& declaration, bool is_code);

// An executable or library, as some process loaded it.
class Module {
 public:
  Module(const File& file, Baseline baseline);

  [[nodiscard]] const std::shared_ptr<const Image>& image() const { return image_; }
  [[nodiscard]] const Baseline& baseline() const { return baseline_; }
  // Null if the link had no use for the name.
  [[nodiscard]] const GlobalPlace* global(Hash name) const;
  // From the start of an executable's thread-local block to the thread pointer.
  [[nodiscard]] u64 thread_pointer() const;

  // Whether it may keep frames on stacks that no thread is using.
  [[nodiscard]] bool switches_stacks() const;
  // The start of `size` bytes among its code that nothing uses.
  [[nodiscard]] u64 spare_code(u64 size) const;

  // A word of the module or of a patch, once it is loaded. A pointer to an import comes out wrong.
  [[nodiscard]] u64 pointer_at(const LoadedImage& home, u64 address) const;

  [[nodiscard]] Version first_version() const;
  // Adds its functions and variables to the version.
  [[nodiscard]] Unit read_unit(const Unit& unread, u64 bias, Version& version) const;
  // Whether it is a constructor or static initialiser, or one of those calls it.
  [[nodiscard]] bool ran_at_start(u64 address_in_file) const;

 private:
  void find_initialisers(const ObjectPlace& place) const;

  std::shared_ptr<const Image> image_;
  Baseline baseline_;
  SectionHeader symbol_table_;
  DebugInfo debug_info_;
  mutable std::map<u32, DebugFacts> facts_;
  mutable std::optional<std::set<u64>> initialisers_;
};

}  // namespace reweld
