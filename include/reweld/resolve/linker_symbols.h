#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "reweld/options/options.h"

namespace reweld {

// The places that the linker has names for.
enum class Boundary : u8 {
  image_start,
  code_end,
  data_end,
  bss_start,
  image_end,
  got_base,
  dynamic,
  frame_index,
  thread_block,
  preinit_start,
  preinit_end,
  init_start,
  init_end,
  fini_start,
  fini_end,
  indirect_start,
  indirect_end,
};

struct LinkerSymbol {
  std::string_view name;
  Boundary boundary;
  bool hidden = true;
};

inline constexpr std::string_view kFileHeaderSymbol = "__ehdr_start";

inline constexpr std::array<LinkerSymbol, 25> kLinkerSymbols{{
    {"__executable_start", Boundary::image_start, false},
    {kFileHeaderSymbol, Boundary::image_start},
    {"__dso_handle", Boundary::image_start},
    {"etext", Boundary::code_end, false},
    {"_etext", Boundary::code_end, false},
    {"__etext", Boundary::code_end, false},
    {"edata", Boundary::data_end, false},
    {"_edata", Boundary::data_end, false},
    {"__bss_start", Boundary::bss_start, false},
    {"end", Boundary::image_end, false},
    {"_end", Boundary::image_end, false},
    {"_GLOBAL_OFFSET_TABLE_", Boundary::got_base},
    {"_DYNAMIC", Boundary::dynamic},
    {"__GNU_EH_FRAME_HDR", Boundary::frame_index},
    {"_TLS_MODULE_BASE_", Boundary::thread_block},
    {"__preinit_array_start", Boundary::preinit_start},
    {"__preinit_array_end", Boundary::preinit_end},
    {"__init_array_start", Boundary::init_start},
    {"__init_array_end", Boundary::init_end},
    {"__fini_array_start", Boundary::fini_start},
    {"__fini_array_end", Boundary::fini_end},
    {"__rela_iplt_start", Boundary::indirect_start},
    {"__rela_iplt_end", Boundary::indirect_end},
    {"__rel_iplt_start", Boundary::indirect_start},
    {"__rel_iplt_end", Boundary::indirect_end},
}};

// Those, and the target's further names for them.
std::vector<LinkerSymbol> linker_symbols(const Arch& arch);

// A section named like a C identifier gets a symbol at each end.
inline constexpr std::string_view kSectionStartPrefix = "__start_";
inline constexpr std::string_view kSectionStopPrefix = "__stop_";

bool is_c_identifier(std::string_view name);

std::string_view entry_name(const Options& options);
// If the entry point is given as a number.
std::optional<u64> entry_address(const Options& options);

}  // namespace reweld
