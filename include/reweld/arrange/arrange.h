#pragma once

#include "reweld/layout/placement.h"

// What makes an output smaller or faster, but depends on all inputs at once. Only one-shot links do it.
namespace reweld {

// --icf. Call it once the live sections are known, and before their relocations are scanned.
void fold_identical_sections(const Program& program, OpenInputs& open);

// -z rewrite-endbr. Call it before folding.
void remove_landing_pads(const Program& program, OpenInputs& open);

// -z unique-symbol. Call it once the live sections are known.
void number_local_symbols(const Program& program, OpenInputs& open);

// Gives contributions priorities above the default, as the options for ordering ask.
Warnings order_sections(const Program& program, Placement& placement);

// Its last part, for --randomize-section-padding. It lengthens some contributions.
void pad_at_random(const Program& program, Placement& placement);

// That of the contributions which follow the ordered ones.
inline constexpr u32 kLastPriority = UINT32_MAX;

}  // namespace reweld
