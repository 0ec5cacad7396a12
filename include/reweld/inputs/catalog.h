#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>

#include "reweld/arch/arch.h"
#include "reweld/base/mapped_file.h"
#include "reweld/base/parallel.h"
#include "reweld/elf/shared_library.h"
#include "reweld/options/options.h"

namespace reweld {

// An archive's member, or the whole of any other file.
struct Member {
  Hash content;  // Of a shared library, its interface. Zero in a one-shot link.
  u64 offset = 0;
  u64 size = 0;
  u32 name_offset = 0;
  u32 name_size = 0;
};

// One that an object names in its .deplibs section.
struct DependentLibrary {
  u32 member = 0;
  std::string name;

  static void fields(auto& self, auto& visit) { visit(self.member, self.name); }
};

struct LibraryFacts {
  std::string soname;
  std::vector<std::string> needed;
  std::string run_path;
  std::string auditors;
  std::vector<std::string> versions;

  static void fields(auto& self, auto& visit) {
    visit(self.soname, self.needed, self.run_path, self.auditors, self.versions);
  }
};

// What is known of a file without opening it again.
struct FileRecord {
  std::string path;
  FileStamp stamp;
  bool trusted = false;  // Old enough when it was read that any later write changes the stamp.
  FileFormat format = FileFormat::unknown;
  bool is_elf = false;  // Or an archive with an ELF member.
  u16 machine = 0;
  std::vector<Member> members;
  std::string member_names;
  std::vector<LibraryFacts> library_facts;            // One for a shared library, so that objects do not pay for it.
  std::vector<DependentLibrary> dependent_libraries;  // By member.

  // All empty unless it is a shared library.
  [[nodiscard]] const LibraryFacts& dynamic() const;

  // The stamp comes first, so that it can be read alone.
  static void fields(auto& self, auto& visit) {
    visit(self.stamp, self.trusted, self.path, self.format, self.is_elf, self.machine, self.members, self.member_names,
          self.library_facts, self.dependent_libraries);
  }
};

inline constexpr u32 kNotRecorded = ~u32{0};

// A file as this command line uses it.
struct InputFile : FileRecord {
  std::string archive;         // The archive that it is, or the thin archive that lists it.
  bool lazy = false;           // Its members are loaded only if something needs them.
  bool is_superseded = false;  // By a later mention. The finished catalog has no such file.
  bool found_by_search = false;
  bool symbols_only = false;
  bool offers_its_needs = false;   // The libraries that it needs count as named, under --as-needed.
  bool indirect = false;           // A shared library that only other libraries name. It is never loaded.
  u32 recorded_at = kNotRecorded;  // Its place in the previous link's catalog, if the record there still holds.
  // For --warn-backrefs: the arguments that name it, counted so that a group is one.
  std::vector<u32> positions;
  std::vector<u8> made;  // An object that stands for it, from -b binary or the LTO plugin.
  mutable std::unique_ptr<MappedFile> mapping;
  mutable std::unique_ptr<SharedLibrary> library;

  // Both open the file if need be, and are then not for several threads.
  [[nodiscard]] Bytes content() const;
  [[nodiscard]] const SharedLibrary& shared_library() const;

  // Gives back its pages. Reading them again is only slower.
  void let_go() const {
    if (mapping) mapping->let_go(mapping->bytes());
  }
  [[nodiscard]] std::string name_of(const Member& member) const;
  // What the output's DT_NEEDED calls a shared library. No two in a catalog have the same.
  [[nodiscard]] std::string_view needed_name() const;
};

// Thrown when a file turns out to have changed during the link, which then starts over.
struct InputChanged {
  std::string path;
};

struct Catalog {
  const Arch* arch = nullptr;
  std::vector<InputFile> files;       // In link order.
  std::vector<std::string> listings;  // The scripts and thin archives that named some of them.
  std::map<std::string, std::string, std::less<>> library_names;  // For `library_for`.
  std::set<std::string> missing_libraries;  // Dependent ones, which are an error only if a symbol is missing too.

  // The `needed_name` of the file that a library's DT_NEEDED entry means, or empty if there is none. As with GNU ld, a
  // file answers to its soname, to its path as given, to its file name if -l found it, and to any entry whose search
  // led to it.
  [[nodiscard]] std::string_view library_for(std::string_view needed) const;
  // Throws InputChanged unless every file that was opened still has its stamp.
  void check_unchanged(const Workers& workers) const;
};

// From so many on, other threads are worth starting even for a small patch.
inline constexpr size_t kManyInputs = 100;

struct CatalogRequest {
  // The previous link's FileRecords, as stored. A file with the same trusted stamp is not opened.
  std::vector<Bytes> known;
  bool hash_contents = false;
};

std::string describe_missing_library(std::string_view name, std::string_view object);

// Finds the files that the command line names. Scripts among them may add to `options`.
Catalog find_inputs(Options& options, CatalogRequest request, const Workers& workers);
// All that a link depends on: what its options made it read, then scripts and thin archives, then its inputs.
std::vector<std::string> files_of_link(const Options& options, const Catalog& catalog);

}  // namespace reweld
