#pragma once

#include <string>
#include <vector>

#include "reweld/base/diagnostics.h"
#include "reweld/options/options.h"

// The linker's side of the plugin interface of gcc and clang. A plugin keeps global state, can be used only once, and
// may exit when it likes, so each use of it is a child process.
namespace reweld {

// The numbers are those of <plugin-api.h>.
struct BytecodeSymbol {
  std::string name;
  std::string comdat;
  u64 size = 0;
  int kind = 0;
  int visibility = 0;
  static void fields(auto& self, auto& visit) { visit(self.name, self.comdat, self.size, self.kind, self.visibility); }
};

// An object or archive member that may hold a compiler's intermediate code.
struct BytecodeFile {
  std::string path;
  u64 offset = 0;
  Bytes content;
  std::vector<int> resolutions;  // By symbol.
};

struct Claim {
  bool claimed = false;
  std::vector<BytecodeSymbol> symbols;
  static void fields(auto& self, auto& visit) { visit(self.claimed, self.symbols); }
};

// What the plugin asks to have linked.
struct CompiledCode {
  std::vector<std::vector<u8>> objects;
  std::vector<std::string> other_files;
  std::vector<std::string> libraries;
  std::vector<std::string> directories;
  static void fields(auto& self, auto& visit) {
    visit(self.objects, self.other_files, self.libraries, self.directories);
  }
};

// Both throw ErrorsReported if the plugin reports an error.
std::vector<Claim> read_bytecode_symbols(const Options& options, std::span<const BytecodeFile> files,
                                         Diagnostics& diagnostics);
CompiledCode compile_bytecode(const Options& options, std::span<const BytecodeFile> files, Diagnostics& diagnostics);

}  // namespace reweld
