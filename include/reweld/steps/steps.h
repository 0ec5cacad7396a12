#pragma once

#include "reweld/base/diagnostics.h"
#include "reweld/base/time_trace.h"
#include "reweld/index/debug_index.h"
#include "reweld/layout/thunks.h"
#include "reweld/render/render.h"

namespace reweld {

// Renders into `image` all that differs from the old one. Throws ErrorsReported if a relocation overflows.
using Render =
    std::function<Rendering(const Layout& old_layout, Bytes old_image, Image& image, Diagnostics& diagnostics)>;

// Full links, patches and `verify` differ only in how a thing gets its place, and in where the bytes go.
class Mode {
 public:
  virtual ~Mode() = default;

  // Valid until rendering ends.
  virtual LastLink last_link() { return {}; }
  // The layout to begin with, once the program is resolved.
  virtual Layout start(const Program& program) = 0;
  // An output section is new, or has to change to hold an input section.
  virtual void admit(Layout& layout, OutputSection& section, const SectionHeader& input) = 0;
  // Gives each contribution its offset. If closed inputs would have to move, it returns those instead.
  virtual std::vector<InputId> place_contributions(const Program& program, Placement& placement) = 0;
  // Gives each section its address and its file offset.
  virtual void place_sections(const Program& program, Placement& placement) = 0;
  // Gives each far branch its thunk. False if the layout has to be made again, with more room for them.
  virtual bool place_thunks(const Program& program, Placement& placement, std::span<const FarBranch> branches) = 0;
  virtual void write(Placement& placement, const Render& render) = 0;
};

// The steps of every link.
void run_steps(Program& program, Placement& placement, Mode& mode, Diagnostics& diagnostics, TimeTrace& trace);

// Lays out from scratch: `padded` for later patches, or else compactly.
class FreshMode : public Mode {
 public:
  explicit FreshMode(bool padded) : padded_(padded) {}

  Layout start(const Program& program) override;
  void admit(Layout& layout, OutputSection& section, const SectionHeader& input) override;
  std::vector<InputId> place_contributions(const Program& program, Placement& placement) override;
  void place_sections(const Program& program, Placement& placement) override;
  bool place_thunks(const Program& program, Placement& placement, std::span<const FarBranch> branches) override;

 private:
  bool padded_;
  IslandPlan islands_;
};

}  // namespace reweld
