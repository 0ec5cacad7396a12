#pragma once

#include <optional>
#include <span>
#include <vector>

#include "reweld/base/positions.h"
#include "reweld/elf/object_file.h"

// Some processors get certain sequences of instructions wrong. The linker breaks such a sequence with a *detour*: one
// instruction moves behind its input section, and branches lead there and back.
//
// Whether a sequence is dangerous may depend on its address. A section gets room for as many detours as any address
// with its alignment calls for, so its size does not depend on its place, and neither layout nor patches need know
// about errata.
namespace reweld {

// Those that options ask to work around.
struct Errata {
  bool load_behind_page_end = false;    // 843419 of the Cortex-A53.
  bool multiply_behind_access = false;  // 835769.
};

// A sequence that is dangerous at some addresses, or at all.
struct Hazard {
  u32 section = 0;
  bool is_unconditional = false;
  u64 start = 0;   // Its first instruction.
  u64 victim = 0;  // The one that moves.
};

struct Detour {
  u64 from;
  u64 to;
};

struct ErrataFixes {
  // Among `sections`, which are sorted and hold code. The result is sorted by section.
  std::vector<Hazard> (*find_hazards)(const ObjectFile& object, std::span<const u32> sections, Errata asked);
  // Whether it is dangerous at any address that a section with that alignment can have.
  bool (*can_strike)(const Hazard& hazard, u64 alignment);
  // What a section of `size` bytes grows to, given its hazards.
  u64 (*size_with_detours)(u64 size, std::span<const Hazard> hazards);
  // `code` is that large, and its first `size` bytes are relocated. Nothing if a detour is out of reach.
  std::optional<std::vector<Detour>> (*make_detours)(MutableBytes code, u64 size, Address address,
                                                     std::span<const Hazard> hazards);
};

}  // namespace reweld
