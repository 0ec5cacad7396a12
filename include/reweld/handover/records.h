#pragma once

#include <string>
#include <vector>

#include "reweld/base/hash.h"
#include "reweld/base/positions.h"

// What a link tells `reweld live`. Addresses are those of the output's file, before the loader moves it. A thread-local
// variable's address is its offset in the module's block.
namespace reweld {

// An object that is part of the output.
struct LinkedObject {
  Hash content;
  Hash path;
  Hash role;  // Covers its content, which of its sections are live and which of its definitions win.
};

// An object's part of a section that is walked from end to end, such as .init_array.
struct ListPart {
  std::string section;
  u32 type = 0;
  Extent addresses;

  static void fields(auto& self, auto& visit) { visit(self.section, self.type, self.addresses); }
};

// Where the output has those parts of an object that no symbol names.
struct ObjectPlace {
  Extent local_symbols;  // In the file.
  Extent debug_units;    // In .debug_info.
  std::vector<ListPart> lists;

  static void fields(auto& self, auto& visit) { visit(self.local_symbols, self.debug_units, self.lists); }
};

enum class Origin : u8 { missing, imported, object, linker, constant };

struct GlobalPlace {
  Hash name;
  u64 address = 0;  // Of an import, its copy or the PLT entry that stands for it, if it has one.
  u64 size = 0;
  u64 plt = 0;
  u64 got_address = 0;
  u64 got_thread_offset = 0;
  u64 got_module_and_offset = 0;
  u32 object = 0;  // The position of the one that defines it.
  Origin origin = Origin::missing;
  u8 type = 0;
};

// Where the link found an import.
struct Provider {
  std::string symbol;
  // The symbol's version if it has one, since the C library's parts share some names. Otherwise the library.
  std::string source;

  static void fields(auto& self, auto& visit) { visit(self.symbol, self.source); }
};

// The output as it was before the link. Objects are overwritten or deleted, so this is all that is known of them.
struct Baseline {
  Hash digest;
  Hash options;
  bool is_library = false;
  std::vector<LinkedObject> objects;
  std::vector<ObjectPlace> places;  // By object.
  std::vector<GlobalPlace> globals;
  std::vector<Provider> providers;

  static void fields(auto& self, auto& visit) {
    visit(self.digest, self.options, self.is_library, self.objects, self.places, self.globals, self.providers);
  }
};

// How the link resolved one global symbol of an object.
struct Binding {
  Hash key;
  std::string name;     // Without a version.
  std::string version;  // Of an import.
  std::string library;  // Likewise, as DT_NEEDED has it.
  u64 address = 0;
  Origin origin = Origin::missing;
  u8 type = 0;
  bool is_own = false;  // This object's definition won.
  bool is_preemptible = false;
  bool is_exported = false;
  // Of its own definitions: the contents of the other objects that use it, unless they are too many to list.
  std::vector<Hash> users;
  bool has_unlisted_users = false;

  static void fields(auto& self, auto& visit) {
    visit(self.key, self.name, self.version, self.library, self.address, self.origin, self.type, self.is_own,
          self.is_preemptible, self.is_exported, self.users, self.has_unlisted_users);
  }
};

struct LiveSection {
  u64 index = 0;
  u64 address = 0;
};

// An object whose role the session has not been told yet.
struct HandedObject {
  Hash role;
  std::string name;
  Extent bytes;  // In the message.
  ObjectPlace place;
  std::vector<LiveSection> sections;
  std::vector<Binding> bindings;  // In the order of its global symbols.

  static void fields(auto& self, auto& visit) {
    visit(self.role, self.name, self.bytes, self.place, self.sections, self.bindings);
  }
};

struct LinkNews {
  std::string obstacle;  // Why nothing can be updated, if so.
  Hash digest;           // The same as the previous link's if nothing changed.
  Hash options;
  std::vector<LinkedObject> objects;
  std::vector<HandedObject> handed;
  std::vector<Provider> providers;
  std::vector<Baseline> baseline;  // One, if a process runs the output as it was before the link.

  static void fields(auto& self, auto& visit) {
    visit(self.obstacle, self.digest, self.options, self.objects, self.handed, self.providers, self.baseline);
  }
};

}  // namespace reweld
