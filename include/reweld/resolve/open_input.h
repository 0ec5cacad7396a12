#pragma once

#include <functional>

#include "reweld/elf/eh_frame.h"
#include "reweld/resolve/reference_graph.h"
#include "reweld/resolve/symbol.h"

namespace reweld {

inline constexpr u32 kNoUse = ~u32{0};

enum class SectionState : u8 {
  ignored,    // Never part of the output.
  frames,     // .eh_frame, which is taken apart.
  discarded,  // Another input owns its COMDAT group.
  dead,
  live,
  folded,  // An identical section stands for it.
};

// What a relocation's symbol is, global or not.
struct InputSymbol {
  Traits traits;
  u32 use = kNoUse;
};

struct LocalGotEntry {
  u32 symbol;
  Term term;
  auto operator<=>(const LocalGotEntry&) const = default;
};

// The two uses that stand for a strong absolute symbol.
struct Constant {
  u32 definition;
  u32 signature;
};

// Data of a shared library that the executable holds a copy of.
struct CopiedData {
  u32 leader;             // The use that the copy relocation names.
  std::vector<u32> uses;  // All its names.
};

struct OpenInput;

struct SectionRef {
  const OpenInput* input = nullptr;
  u32 section = 0;
};

// An input that this link has read. A full link opens all; a patch opens those that changed and those that it has to
// render again. Each step of resolution is applied once to each open input that is loaded.
struct OpenInput {
  enum class Stage : u8 { opened, prepared, claimed, marked, scanned };

  InputId id{};
  Stage stage = Stage::opened;
  std::unique_ptr<ObjectFile> object;
  const SharedLibrary* library = nullptr;

  // An object's uses begin with its global symbols, in order.
  std::vector<Use> uses;
  // Each use's index among the object's or library's symbols; else kNoUse.
  std::vector<u32> origins;
  std::vector<u32> xref_positions;  // By use. Only in a full link.
  std::vector<u32> group_uses;      // By group.
  std::vector<Constant> constants;
  std::string_view link_warning;     // For whoever links it.
  std::vector<u32> promoted_locals;  // By local symbol, if any of them acts as a global one.

  std::vector<SectionState> states;
  std::vector<SectionRef> twins;  // What stands for each folded section. Empty if there is none.
  std::vector<FrameRecord> frames;
  std::vector<u32> live_frames;
  u32 live_function_count = 0;  // Those of them that are no CIE.
  ObjectSframe sframe;          // Once it is scanned, of the live functions only.
  // Under --gc-sections: the uses that its live sections lead to, and, if the link keeps state, their edges, sorted.
  std::vector<bool> keeps;
  std::vector<Edge> edges;

  std::vector<InputSymbol> symbols;  // By symbol.
  std::vector<LocalGotEntry> local_got;
  std::vector<SectionPlace> packed_relocations;
  u64 dynamic_relocation_count = 0;
  u64 relative_relocation_count = 0;   // Among those, in its sections.
  u64 resolving_relocation_count = 0;  // Besides those: the ones that run a resolver of the output.
  std::vector<CopiedData> copies;
  std::vector<std::string> unique_names;  // By local symbol, under -z unique-symbol.

  [[nodiscard]] u32 use_of(u32 symbol) const {
    if (symbol >= object->first_global()) return symbol - object->first_global();
    return promoted_locals.empty() ? kNoUse : promoted_locals[symbol];
  }
  [[nodiscard]] std::string_view local_name(u32 symbol) const {
    return unique_names.empty() ? object->symbol_name(symbol) : unique_names[symbol];
  }
  [[nodiscard]] u32 section_of(u32 use) const { return origins[use] == kNoUse ? 0 : object->section_of(origins[use]); }
  [[nodiscard]] bool is_live(u32 section) const { return states[section] == SectionState::live; }
  [[nodiscard]] bool is_folded(u32 section) const { return states[section] == SectionState::folded; }
};

// The inputs that this link has read, by id.
class OpenInputs {
 public:
  explicit OpenInputs(size_t input_count) : by_id_(input_count) {}

  [[nodiscard]] const OpenInput* find(InputId id) const { return by_id_[index_of(id)].get(); }
  [[nodiscard]] OpenInput* find(InputId id) { return by_id_[index_of(id)].get(); }
  void add(std::unique_ptr<OpenInput> input) { by_id_[index_of(input->id)] = std::move(input); }

  // Applies `step` in parallel to the loaded inputs that stand just before `stage`. False if there are none.
  bool advance(const Program& program, OpenInput::Stage stage, const std::function<void(OpenInput&)>& step);

 private:
  std::vector<std::unique_ptr<OpenInput>> by_id_;
};

// The traits that follow from an object's own entry for a symbol.
Traits traits_of_symbol(const Arch& arch, const ObjectFile& object, u32 index);

// A .ctors or .dtors section, whose entries join .init_array or .fini_array.
bool is_old_style_constructor_list(const ObjectFile& object, u32 section);

}  // namespace reweld
