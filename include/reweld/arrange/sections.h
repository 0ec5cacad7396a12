#pragma once

#include <span>
#include <string>
#include <vector>

#include "reweld/resolve/program.h"

// Ways to find input sections across objects, for links that have all of them open.
namespace reweld {

// Numbers the sections of all loaded objects, in link order.
class SectionNumbers {
 public:
  explicit SectionNumbers(const Program& program);

  [[nodiscard]] u32 count() const { return count_; }
  [[nodiscard]] u32 of(SectionRef section) const { return firsts_[index_of(section.input->id)] + section.section; }
  [[nodiscard]] const std::vector<const OpenInput*>& objects() const { return objects_; }

 private:
  std::vector<const OpenInput*> objects_;
  std::vector<u32> firsts_;  // By input.
  u32 count_ = 0;
};

// A symbol's place in an input section. There is no input if no section defines it.
struct DefinedPlace : SectionRef {
  u64 offset = 0;
};

DefinedPlace place_of(const Program& program, SymbolId id);
// Of whichever definition an object's symbol means.
DefinedPlace place_of(const Program& program, const OpenInput& input, u32 symbol);

// For each of the distinct `names`, the sections that define it, as a global symbol or as local ones.
std::vector<std::vector<SectionRef>> sections_defining(const Program& program, std::span<const std::string> names);

// As "a.o:(.text.main)".
std::string describe_section(SectionRef section);

}  // namespace reweld
