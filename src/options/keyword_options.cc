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

void bind_now(State& state, Value value) {
  state.options.bind_now = true;
  add_flags<DF_1_NOW, DF_BIND_NOW>(state, value);
}

void bind_lazily(State& state, Value /*value*/) {
  state.options.bind_now = false;
  state.options.dynamic_flags &= ~u32{DF_BIND_NOW};
  state.options.dynamic_flags_1 &= ~u32{DF_1_NOW};
}

void set_page_size(State& state, Value text) {
  constexpr u64 kLargestPage = 1024 * kMiB;
  const u64 size = parse_unsigned(text);
  if (!std::has_single_bit(size) || size > kLargestPage) fail(text, " is not a power of two up to ", hex(kLargestPage));
  state.options.page_size = size;
}

void set_cet_report(State& state, Value level) {
  state.options.cet_report =
      choose<Reaction>(level, {{"none", Reaction::ignore}, {"warning", Reaction::warn}, {"error", Reaction::error}});
}

// clang-format off
constexpr OptionSpec kSupported[] = {
  {"now", "", Role::result, "Bind all symbols on loading", bind_now},
  {"lazy", "", Role::result, "Bind functions at their first call", bind_lazily},
  {"relro", "", Role::result, "Protect relocated data after loading", set<&Options::relro, true>},
  {"norelro", "", Role::result, "Leave it writable", set<&Options::relro, false>},
  {"defs", "", Role::result, "As --no-undefined", set<&State::report_unresolved_in_objects, true>},
  {"undefs", "", Role::result, "Accept unresolved symbols in objects",
   set<&State::report_unresolved_in_objects, false>},
  {"muldefs", "", Role::result, "As --allow-multiple-definition", set<&Options::allow_multiple_definition, true>},
  {"execstack", "", Role::result, "Make the stack executable", set<&Options::executable_stack, true>},
  {"noexecstack", "", Role::result, "Do not, whatever inputs ask", set<&Options::executable_stack, false>},
  {"stack-size", "SIZE", Role::result, "Set the size in PT_GNU_STACK",
   [](State& s, Value v) { s.options.stack_size = parse_unsigned(v); }},
  {"max-page-size", "SIZE", Role::result, "Align segments to SIZE", set_page_size},
  {"text", "", Role::result, "Refuse relocations in read-only memory",
   set<&Options::text_relocations, Reaction::error>},
  {"notext textoff", "", Role::result, "Accept them silently", set<&Options::text_relocations, Reaction::ignore>},
  {"copyreloc", "", Role::result, "Copy a library's data into the executable", set<&Options::copy_relocations, true>},
  {"nocopyreloc", "", Role::result, "Do not", set<&Options::copy_relocations, false>},
  {"pack-relative-relocs", "", Role::result, "Write DT_RELR", set<&Options::pack_relative_relocations, true>},
  {"nopack-relative-relocs", "", Role::result, "Do not", set<&Options::pack_relative_relocations, false>},
  {"dynamic-undefined-weak", "", Role::result, "Let the loader resolve undefined weak symbols",
   set<&Options::dynamic_undefined_weak, true>},
  {"nodynamic-undefined-weak", "", Role::result, "Make them zero", set<&Options::dynamic_undefined_weak, false>},
  {"origin", "", Role::result, "Set DF_ORIGIN", add_flags<DF_1_ORIGIN, DF_ORIGIN>},
  {"global", "", Role::result, "Set DF_1_GLOBAL", add_flags<DF_1_GLOBAL>},
  {"globalaudit", "", Role::result, "Set DF_1_GLOBAUDIT", add_flags<DF_1_GLOBAUDIT>},
  {"initfirst", "", Role::result, "Set DF_1_INITFIRST", add_flags<DF_1_INITFIRST>},
  {"interpose", "", Role::result, "Set DF_1_INTERPOSE", add_flags<DF_1_INTERPOSE>},
  {"loadfltr", "", Role::result, "Set DF_1_LOADFLTR", add_flags<DF_1_LOADFLTR>},
  {"nodefaultlib", "", Role::result, "Set DF_1_NODEFLIB", add_flags<DF_1_NODEFLIB>},
  {"nodelete", "", Role::result, "Set DF_1_NODELETE", add_flags<DF_1_NODELETE>},
  {"nodlopen", "", Role::result, "Set DF_1_NOOPEN", add_flags<DF_1_NOOPEN>},
  {"nodump", "", Role::result, "Set DF_1_NODUMP", add_flags<DF_1_NODUMP>},
  {"ibt force-ibt", "", Role::result, "Mark the output as ready for IBT", set<&Options::force_ibt, true>},
  {"ibtplt", "", Role::result, "Write a PLT that is ready for IBT", set<&Options::ibt_plt, true>},
  {"shstk", "", Role::result, "Mark the output as ready for shadow stacks", set<&Options::force_shadow_stack, true>},
  {"cet-report", "LEVEL", Role::result, "Report inputs that lack those marks: none, warning or error", set_cet_report},
};

constexpr OptionSpec kIgnored[] = {
  {"separate-code noseparate-code separate-loadable-segments keep-text-section-prefix nokeep-text-section-prefix "
   "combreloc nocombreloc lrodata-after-bss nolrodata-after-bss", "", Role::ignored, "Only arranges the output"},
  {"common-page-size call-nop", "VALUE", Role::ignored, "Only tunes the output"},
  {"start-stop-gc nostart-stop-gc", "", Role::ignored, "A section is kept if its __start_ or __stop_ symbol is used"},
  {"nounique nounique-symbol nocommon noextern-protected-data noindirect-extern-access nomark-plt sectionheader "
   "nomemory-seal", "", Role::ignored, "Already so"},
  {"common unique-symbol mark-plt bndplt x86-64-baseline x86-64-v2 x86-64-v3 x86-64-v4", "", Role::ignored,
   "Only adds marks for other tools"},
  {"report-relative-reloc", "", Role::ignored, "Only prints more"},
  {"lam-report lam-u48-report lam-u57-report isa-level-report", "LEVEL", Role::ignored, "Only prints more"},
};

constexpr OptionSpec kRefused[] = {
  {"unique indirect-extern-access lam-u48 lam-u57 memory-seal nognustack rodynamic wxneeded", "", Role::refused,
   "The loader would not get this mark"},
  {"retpolineplt ifunc-noplt", "", Role::refused, "There is no such PLT; -z now with -fno-plt needs none"},
  {"noreloc-overflow", "", Role::refused, "Overflow is always an error"},
  {"rel rela nosectionheader", "", Role::refused, "The output always has the target's usual format"},
  {"start-stop-visibility dead-reloc-in-nonalloc", "VALUE", Role::refused, "The value cannot be chosen"},
};
// clang-format on

}  // namespace

std::vector<OptionGroup> keyword_options() {
  constexpr auto kSyntax = OptionGroup::Syntax::keyword;
  return {{"Keywords", kSyntax, kSupported}, {"Ignored", kSyntax, kIgnored}, {"Refused", kSyntax, kRefused}};
}

}  // namespace reweld
