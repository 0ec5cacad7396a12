#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "reweld/render/render.h"

namespace reweld {

// What a patch edits, and what `verify` checks. A full link has neither.
struct LastLink {
  const Store* store = nullptr;
  Bytes image;
};

// A section by which a debugger finds names without reading all debug information. Its steps follow in order.
// All but the last may be repeated.
class DebugIndex {
 public:
  virtual ~DebugIndex() = default;

  // Reads the inputs that were opened since the last call, and returns what the user has to know of all open ones.
  virtual Warnings read_inputs() = 0;
  // Once contributions have their places. The size is 0 if there is to be no index.
  virtual u64 plan(const Placement& placement) = 0;
  virtual void write(const Output& output, std::vector<Rendering::Record>& records) = 0;
};

// Those that the options ask for.
class DebugIndexes {
 public:
  DebugIndexes(const Program& program, const std::function<LastLink()>& last_link, TimeTrace& trace);

  void read_inputs(Warnings& warnings) const;
  // `admit` sees a section first if it is new.
  void plan(Placement& placement, const std::function<void(OutputSection&, const SectionHeader&)>& admit) const;
  void write(const Output& output, Rendering& rendering) const;

 private:
  const Program& program_;
  TimeTrace& trace_;
  std::vector<std::pair<SectionId, std::unique_ptr<DebugIndex>>> indexes_;
};

}  // namespace reweld
