#pragma once

#include <map>

#include "reweld/elf/source_map.h"
#include "reweld/resolve/program.h"

namespace reweld {

// Words places in a full link's inputs. An object's DWARF is read when it is first asked about.
class Places {
 public:
  explicit Places(const Program& program) : program_(program) {}

  // As "main.cc:14 (main.o, in run())", or as much of that as is known.
  std::string of_reference(InputId id, SectionPlace place);
  // As "at parser.c:3 (parser.o)" or "in libparser.so".
  std::string of_definition(InputId id, SymbolId symbol);
  std::string of_object_symbol(InputId id, u32 index);

 private:
  const SourceMap& source_map(const OpenInput& input);

  const Program& program_;
  std::map<InputId, SourceMap> maps_;
  std::map<InputId, std::map<SymbolId, u32>> origins_;
};

}  // namespace reweld
