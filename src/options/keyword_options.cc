// What may follow -z.
#include <elf.h>

#include <bit>

#include "command_state.h"
#include "reweld/script/values.h"

namespace reweld {
namespace {

using State = CommandState;
using Value = std::string_view;

template <u32 kFlags1, u32 kFlags = 0>
void add_flags(State& state, Value /*value*/) {
  state.options.dynamic_flags |= kFlags;
  state.options.dynamic_flags_1 |= kFlags1;
}

template <auto kField>
void set_page_size(State& state, Value text) {
  constexpr u64 kLargestPage = 1024 * kMiB;
  const u64 size = parse_unsigned(text);
  if (!std::has_single_bit(size) || size > kLargestPage) fail(text, " is not a power of two up to ", hex(kLargestPage));
  state.options.*kField = size;
}

void set_max_page_size(State& state, Value text) {
  set_page_size<&Options::page_size>(state, text);
  state.options.page_size_from_option = true;
}

void set_boundary_visibility(State& state, Value name) {
  state.options.boundary_visibility = choose<u8>(
      name, {{"default", STV_DEFAULT}, {"protected", STV_PROTECTED}, {"hidden", STV_HIDDEN}, {"internal", STV_HIDDEN}});
}

void add_tombstone(State& state, Value setting) {
  const size_t equals = setting.rfind('=');
  if (equals == Value::npos) fail("expected GLOB=VALUE, but found '", setting, "'");
  state.options.tombstones.push_back({Glob(setting.substr(0, equals)), parse_unsigned(setting.substr(equals + 1))});
}

void leave_stack_to_inputs(State& state, Value /*value*/) {
  state.options.executable_stack.reset();
  state.options.warn_executable_stack = false;
}

void set_call_padding(State& state, Value form) {
  const bool is_behind = form.starts_with("suffix-");
  const Value byte = form.substr(form.find('-') + 1);
  const u64 value = form == "prefix-addr" ? 0x67 : (byte == "nop" ? 0x90 : parse_unsigned(byte));
  if ((!is_behind && !form.starts_with("prefix-")) || value > UINT8_MAX)
    fail("expected prefix-addr, suffix-nop, prefix-BYTE or suffix-BYTE, but found '", form, "'");
  state.options.call_padding = {static_cast<u8>(value), is_behind};
}

void set_level_report(State& state, Value which) {
  Explanations& asked = state.options.explanations;
  std::tie(asked.needed_instructions, asked.used_instructions) = choose<std::pair<bool, bool>>(
      which, {{"none", {false, false}}, {"needed", {true, false}}, {"used", {false, true}}, {"all", {true, true}}});
}

template <Mark... kMarks>
void set_report(State& state, Value level) {
  const auto reaction =
      choose<Reaction>(level, {{"none", Reaction::ignore}, {"warning", Reaction::warn}, {"error", Reaction::error}});
  for (const Mark mark : {kMarks...}) state.options.mark_reports[mark] = reaction;
}

// Code without landing pads will crash, so each such input is named.
void force_branch_targets(State& state, Value /*value*/) {
  state.options.protections.branch_targets = true;
  Reaction& report = state.options.mark_reports[Mark::control_flow];
  report = std::max(report, Reaction::warn);
}

// clang-format off
constexpr OptionSpec kSupported[] = {
  {"now", "", OptionRole::result, "Bind all symbols on loading", set<&Options::bind_now, true>},
  {"lazy", "", OptionRole::result, "Bind functions at their first call", set<&Options::bind_now, false>},
  {"relro", "", OptionRole::result, "Protect relocated data after loading", set<&Options::relro, true>},
  {"norelro", "", OptionRole::result, "Leave it writable", set<&Options::relro, false>},
  {"defs", "", OptionRole::result, "As --no-undefined", set<&State::report_unresolved_in_objects, true>},
  {"undefs nodefs", "", OptionRole::result, "Accept unresolved symbols in objects",
   set<&State::report_unresolved_in_objects, false>},
  {"muldefs", "", OptionRole::result, "As --allow-multiple-definition", set<&Options::allow_multiple_definition, true>},
  {"common", "", OptionRole::result, "With -r, give common symbols the type STT_COMMON",
   set<&Options::common_type, u8{STT_COMMON}>},
  {"nocommon", "", OptionRole::result, "Give them STT_OBJECT", set<&Options::common_type, u8{STT_OBJECT}>},
  {"unique-symbol", "", OptionRole::result, "Number the local symbols of each name", set<&Options::unique_local_names, true>},
  {"nounique-symbol", "", OptionRole::result, "Do not", set<&Options::unique_local_names, false>},
  {"execstack", "", OptionRole::result, "Make the stack executable", set<&Options::executable_stack, true>},
  {"noexecstack", "", OptionRole::result, "Do not, whatever inputs ask", set<&Options::executable_stack, false>},
  {"execstack-if-needed", "", OptionRole::result, "Do as they ask, without a warning", leave_stack_to_inputs},
  {"nognustack", "", OptionRole::result, "Write no PT_GNU_STACK", set<&Options::stack_segment, false>},
  {"stack-size", "SIZE", OptionRole::result, "Set the size in PT_GNU_STACK",
   [](State& s, Value v) { s.options.stack_size = parse_unsigned(v); }},
  {"max-page-size", "SIZE", OptionRole::result, "Align segments to SIZE", set_max_page_size},
  {"common-page-size", "SIZE", OptionRole::result, "Set a script's COMMONPAGESIZE", set_page_size<&Options::common_page_size>},
  {"separate-code separate-loadable-segments", "", OptionRole::working, "Give code pages of its own",
   set<&State::separate_code, true>},
  {"noseparate-code", "", OptionRole::working, "Let it share a segment with the constants",
   set<&State::separate_code, false>},
  {"keep-text-section-prefix", "", OptionRole::working, "Keep .text.hot, .text.unlikely and their kin apart",
   set<&Arrangement::keep_text_prefixes, true>},
  {"nokeep-text-section-prefix", "", OptionRole::working, "Join them", set<&Arrangement::keep_text_prefixes, false>},
  {"start-stop-gc", "", OptionRole::result, "Let --gc-sections drop a section whose __start_ or __stop_ is used",
   set<&Options::boundaries_keep_sections, false>},
  {"nostart-stop-gc", "", OptionRole::result, "Keep it", set<&Options::boundaries_keep_sections, true>},
  {"start-stop-visibility start_stop_visibility", "KIND", OptionRole::result,
   "Make those symbols default, protected or hidden", set_boundary_visibility},
  {"rodynamic", "", OptionRole::result, "Make .dynamic read-only", set<&Options::read_only_dynamic, true>},
  {"nosectionheader", "", OptionRole::result, "Write only what the loader reads", set<&Options::section_headers, false>},
  {"sectionheader", "", OptionRole::result, "Write section headers too", set<&Options::section_headers, true>},
  {"dead-reloc-in-nonalloc", "GLOB=VALUE", OptionRole::result, "Give dropped code this address in those sections",
   add_tombstone},
  {"rela", "", OptionRole::working, "Refuse a target whose relocations have no addends", set<&State::explicit_addends, true>},
  {"rel", "", OptionRole::working, "Refuse any other", set<&State::explicit_addends, false>},
  {"noreloc-overflow", "", OptionRole::result, "Cut off a value that does not fit its field",
   set<&Options::check_overflow, false>},
  {"text", "", OptionRole::result, "Refuse relocations in read-only memory",
   set<&Options::text_relocations, Reaction::error>},
  {"notext textoff", "", OptionRole::result, "Accept them silently", set<&Options::text_relocations, Reaction::ignore>},
  {"copyreloc", "", OptionRole::result, "Copy a library's data into the executable", set<&Options::copy_relocations, true>},
  {"nocopyreloc", "", OptionRole::result, "Do not", set<&Options::copy_relocations, false>},
  {"indirect-extern-access", "", OptionRole::result, "Do not, and mark the output as forbidding copies", set<&Options::indirect_extern_access, true>},
  {"noindirect-extern-access", "", OptionRole::result, "Add no such mark", set<&Options::indirect_extern_access, false>},
  {"pack-relative-relocs", "", OptionRole::result, "Write DT_RELR", set<&Options::pack_relative_relocations, true>},
  {"nopack-relative-relocs", "", OptionRole::result, "Do not", set<&Options::pack_relative_relocations, false>},
  {"dynamic-undefined-weak", "", OptionRole::result, "Let the loader resolve undefined weak symbols",
   set<&Options::dynamic_undefined_weak, true>},
  {"nodynamic-undefined-weak", "", OptionRole::result, "Make them zero", set<&Options::dynamic_undefined_weak, false>},
  {"origin", "", OptionRole::result, "Set DF_ORIGIN", add_flags<DF_1_ORIGIN, DF_ORIGIN>},
  {"global", "", OptionRole::result, "Set DF_1_GLOBAL", add_flags<DF_1_GLOBAL>},
  {"globalaudit", "", OptionRole::result, "Set DF_1_GLOBAUDIT", add_flags<DF_1_GLOBAUDIT>},
  {"initfirst", "", OptionRole::result, "Set DF_1_INITFIRST", add_flags<DF_1_INITFIRST>},
  {"interpose", "", OptionRole::result, "Set DF_1_INTERPOSE", add_flags<DF_1_INTERPOSE>},
  {"loadfltr", "", OptionRole::result, "Set DF_1_LOADFLTR", add_flags<DF_1_LOADFLTR>},
  {"nodefaultlib", "", OptionRole::result, "Set DF_1_NODEFLIB", add_flags<DF_1_NODEFLIB>},
  {"nodelete", "", OptionRole::result, "Set DF_1_NODELETE", add_flags<DF_1_NODELETE>},
  {"nodlopen", "", OptionRole::result, "Set DF_1_NOOPEN", add_flags<DF_1_NOOPEN>},
  {"nodump", "", OptionRole::result, "Set DF_1_NODUMP", add_flags<DF_1_NODUMP>},
  {"unique", "", OptionRole::result, "Set DF_GNU_1_UNIQUE", set<&Options::loaded_once, true>},
  {"nounique", "", OptionRole::result, "Do not", set<&Options::loaded_once, false>},
  {"ibt force-ibt", "", OptionRole::result, "Mark the output as ready for IBT", set<&Protections::landing_pads, true>},
  {"ibtplt", "", OptionRole::result, "Write a PLT that is ready for IBT", set<&Protections::plt_landing_pads, true>},
  {"shstk", "", OptionRole::result, "Mark the output as ready for shadow stacks", set<&Protections::shadow_stack, true>},
  {"retpolineplt", "", OptionRole::result, "Write a PLT without indirect jumps", set<&Protections::plt_retpolines, true>},
  {"mark-plt", "", OptionRole::result, "Let the loader make the PLT's jumps direct", set<&Protections::marked_plt, true>},
  {"nomark-plt", "", OptionRole::result, "Do not", set<&Protections::marked_plt, false>},
  {"call-nop", "FORM", OptionRole::result, "Pad a relaxed call: prefix-addr, suffix-nop, prefix-BYTE or suffix-BYTE",
   set_call_padding},
  {"lam-u48", "", OptionRole::result, "Mark the output as ready for tags in pointers from bit 48",
   set<&Protections::address_masking48, true>},
  {"lam-u57", "", OptionRole::result, "Likewise from bit 57", set<&Protections::address_masking57, true>},
  {"x86-64-baseline", "", OptionRole::result, "Mark the output as needing that level of instructions",
   set<&Protections::instruction_level, 1>},
  {"x86-64-v2", "", OptionRole::result, "Likewise; the loader refuses it on an older processor",
   set<&Protections::instruction_level, 2>},
  {"x86-64-v3", "", OptionRole::result, "Likewise", set<&Protections::instruction_level, 3>},
  {"x86-64-v4", "", OptionRole::result, "Likewise", set<&Protections::instruction_level, 4>},
  {"isa-level-report", "WHICH", OptionRole::working, "Print the levels of each object: needed, used, all or none", set_level_report},
  {"force-bti", "", OptionRole::result, "Mark the output as ready for BTI, and warn of inputs that are not",
   force_branch_targets},
  {"pac-plt", "", OptionRole::result, "Write a PLT that authenticates addresses", set<&Protections::plt_authentication, true>},
  {"cet-report bti-report", "LEVEL", OptionRole::result, "Report inputs that lack those marks: none, warning or error",
   set_report<Mark::control_flow>},
  {"lam-u48-report", "LEVEL", OptionRole::result, "Likewise for the mark of -z lam-u48", set_report<Mark::address_masking48>},
  {"lam-u57-report", "LEVEL", OptionRole::result, "Likewise for that of -z lam-u57", set_report<Mark::address_masking57>},
  {"lam-report", "LEVEL", OptionRole::result, "Likewise for both",
   set_report<Mark::address_masking48, Mark::address_masking57>},
  {"rewrite-endbr", "", OptionRole::working, "Remove the landing pads that no indirect call needs",
   set<&Arrangement::remove_landing_pads, true>},
  {"norewrite-endbr", "", OptionRole::working, "Keep them", set<&Arrangement::remove_landing_pads, false>},
  {"memory-seal", "", OptionRole::result, "Ask the loader to seal the output's memory", set<&Options::sealed, true>},
  {"nomemory-seal", "", OptionRole::result, "Do not", set<&Options::sealed, false>},
  {"report-relative-reloc", "", OptionRole::working, "Print the relative relocations",
   set<&Explanations::relative_relocations, true>},
};

constexpr OptionSpec kIgnored[] = {
  {"combreloc nocombreloc lrodata-after-bss nolrodata-after-bss", "", OptionRole::ignored, "Only arranges the output"},
  {"noextern-protected-data", "", OptionRole::ignored, "Already so"},
  {"bndplt", "", OptionRole::ignored, "No supported kernel has MPX"},
};

constexpr OptionSpec kRefused[] = {
  {"wxneeded", "", OptionRole::refused, "It is for OpenBSD's loader"},
  {"ifunc-noplt", "", OptionRole::refused, "It is for FreeBSD's kernel"},
};
// clang-format on

}  // namespace

std::vector<OptionGroup> keyword_options() {
  constexpr auto kSyntax = OptionGroup::Syntax::keyword;
  return {{"Keywords", kSyntax, kSupported}, {"Ignored", kSyntax, kIgnored}, {"Refused", kSyntax, kRefused}};
}

}  // namespace reweld
