#pragma once

#include <map>
#include <string>
#include <vector>

#include "reweld/elf/object_file.h"

namespace reweld {

// What an object's DWARF says, as far as it could be read.
struct SourceLines {
  struct Line {
    u32 file = 0;  // An index into `files`.
    u32 number = 0;
  };
  struct Stretch {
    SectionPlace start;
    u64 size;
    Line line;
  };
  // The part of `files` that one line table numbers from 0.
  struct FileRange {
    u32 first;
    u32 count;
  };

  std::vector<std::string> files;
  std::map<u64, FileRange> tables;  // By offset in .debug_line.
  std::vector<Stretch> code;
  std::map<SectionPlace, Line> variables;
};

// Tells, for messages, where in the source a place in an object comes from. Damaged DWARF only costs the answers.
class SourceMap {
 public:
  // The object's contents must be loaded.
  explicit SourceMap(const ObjectFile& object);

  // The function or variable that holds the place, or 0.
  [[nodiscard]] u32 symbol_at(SectionPlace place) const;
  // As "main.cc:14". Empty if unknown.
  [[nodiscard]] std::string line_at(SectionPlace place) const;

 private:
  const ObjectFile& object_;
  std::map<SectionPlace, u32> symbols_;
  SourceLines lines_;
};

}  // namespace reweld
