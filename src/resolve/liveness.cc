// --gc-sections. Marks spread within each open object in parallel, and cross between objects in rounds.
//
// A patch sees only the open objects. What the others use stays live, and so does whatever was live in an unchanged
// object, so dead code may linger there until the next full link. A dead section of an unchanged object comes back
// by opening that object.
#include <algorithm>

#include "reweld/resolve/linker_symbols.h"
#include "reweld/resolve/steps.h"

namespace reweld {
namespace {

bool is_kept_by_kind(const Program& program, const ObjectFile& object, u32 section) {
  const SectionHeader& header = object.sections()[section];
  if ((header.flags & kSectionRetain) != 0 || header.type == SHT_INIT_ARRAY || header.type == SHT_FINI_ARRAY ||
      header.type == SHT_PREINIT_ARRAY || (header.type == SHT_NOTE && (header.flags & SHF_GROUP) == 0)) {
    return true;
  }
  if (header.follows_another()) return false;
  const std::string_view name = object.section_name(section);
  // Only notes refer to .stapsdt.base, and without it debuggers ignore the probes.
  if (name == ".stapsdt.base" || name == ".init" || name == ".fini" || name == ".jcr" || name.starts_with(".ctors") ||
      name.starts_with(".dtors") || name.starts_with(".init_array") || name.starts_with(".fini_array")) {
    return true;
  }
  return is_c_identifier(name) &&
         std::ranges::any_of(std::array{kSectionStartPrefix, kSectionStopPrefix}, [&](auto prefix) {
           const std::optional<SymbolId> id = program.symbols.find(concat(prefix, name));
           return id && program.symbols[*id].is(Trait::provided) && program.symbols[*id].is(Trait::referenced);
         });
}

class ObjectMarker {
 public:
  ObjectMarker(const Program& program, OpenInput& input)
      : input_(input), object_(*input.object), is_reached_(input.uses.size()) {
    list_companions();
    for (u32 i = 1; i < input.states.size(); i++) {
      if (input.states[i] == SectionState::dead &&
          (is_kept_by_kind(program, object_, i) || program.script.keeps(program.inputs, input, i) ||
           (program.is_extra_root && program.is_extra_root(input, i)))) {
        mark(i);
      }
    }
    for (u32 use = 0; use < input.uses.size(); use++) {
      if (program.wins(input, use) && is_root(program, input.uses[use].symbol)) mark_definition(use);
    }
  }

  void mark_definition(u32 use) {
    if (input_.origins[use] != kNoUse) mark(object_.section_of(input_.origins[use]));
  }

  [[nodiscard]] bool has_work() const { return !pending_.empty(); }

  void spread() {
    while (!pending_.empty()) {
      const u32 section = pending_.back();
      pending_.pop_back();
      follow(object_.relocations(section));
      for (u32 at = first_companion_[section]; at != 0; at = companions_[at].next) follow(companions_[at]);
    }
  }

  std::vector<SymbolId> take_reached() { return std::exchange(reached_, {}); }

 private:
  // What lives with a section although the section does not refer to it: its FDEs, the sections ordered by it, and
  // the rest of its group.
  struct Companion {
    u32 index;
    bool is_frame;
    u32 next;
  };

  void list_companions() {
    first_companion_.resize(input_.states.size());
    auto add = [&](u32 section, u32 index, bool is_frame) {
      companions_.push_back({index, is_frame, std::exchange(first_companion_[section], companions_.size())});
    };
    for (u32 i = 0; i < input_.frames.size(); i++) add(input_.frames[i].function, i, true);
    for (u32 i = 1; i < input_.states.size(); i++) {
      const SectionHeader& header = object_.sections()[i];
      if ((header.flags & SHF_LINK_ORDER) != 0 && header.link < input_.states.size()) add(header.link, i, false);
    }
    for (const SectionGroup& group : object_.groups()) {
      u32 first = 0;
      u32 last = 0;
      object_.for_each_member(group, [&](u32 member) {
        if (input_.states[member] != SectionState::dead) return;
        if (last != 0) add(last, member, false);
        first = first == 0 ? member : first;
        last = member;
      });
      if (first != last) add(last, first, false);
    }
  }

  [[nodiscard]] bool is_root(const Program& program, SymbolId id) const {
    const Symbol& symbol = program.symbols[id];
    if (symbol.traits.has_any({Trait::root, Trait::exported})) return true;
    if (program.previous == nullptr) return false;
    if (symbol.live && !program.inputs.is_fresh(input_.id)) return true;
    return program.symbols.any_mention(id, [&](const Mention& mention) {
      const OpenInput* user = mention.roles.has(Role::used) ? program.find_open(mention.input) : &input_;
      return program.is_loaded(mention) && (user == nullptr || user->stage >= OpenInput::Stage::scanned);
    });
  }

  void mark(u32 section) {
    if (input_.states[section] != SectionState::dead) return;
    input_.states[section] = SectionState::live;
    pending_.push_back(section);
  }

  void follow(const Companion& companion) {
    if (!companion.is_frame) return mark(companion.index);
    for (const u32 index : {companion.index, input_.frames[companion.index].cie}) {
      const FrameRecord& record = input_.frames[index];
      follow(object_.relocations(record.section).subspan(record.first_relocation, record.relocation_count));
    }
  }

  void follow(std::span<const Relocation> relocations) {
    for (const Relocation& relocation : relocations) {
      if (relocation.symbol >= object_.symbols().size()) continue;  // Scanning reports it.
      const u32 use = input_.use_of(relocation.symbol);
      if (use == kNoUse) {
        mark(object_.section_of(relocation.symbol));
      } else if (!is_reached_[use]) {
        is_reached_[use] = true;
        reached_.push_back(input_.uses[use].symbol);
      }
    }
  }

  OpenInput& input_;
  const ObjectFile& object_;
  std::vector<u32> first_companion_;
  std::vector<Companion> companions_{1};
  std::vector<u32> pending_;
  std::vector<bool> is_reached_;
  std::vector<SymbolId> reached_;
};

class Collector {
 public:
  explicit Collector(Program& program) : program_(program), markers_(program.inputs.size()) {}

  void run() {
    std::vector<SymbolId> reached;
    do {
      start_markers();
      for (const SymbolId id : std::exchange(reached, {})) pass_on(id);
      std::vector<ObjectMarker*> busy;
      for (const auto& marker : markers_) {
        if (marker && marker->has_work()) busy.push_back(marker.get());
      }
      program_.workers.for_each(busy.size(), [&](size_t i) { busy[i]->spread(); });
      for (ObjectMarker* marker : busy) std::ranges::copy(marker->take_reached(), std::back_inserter(reached));
      if (program_.previous != nullptr) open_dead_definers(reached);
    } while (!reached.empty());
  }

 private:
  void start_markers() {
    prepare_sections(program_);
    claim_definitions(program_);
    program_.advance(OpenInput::Stage::marked, [&](OpenInput& input) {
      if (input.object) markers_[index_of(input.id)] = std::make_unique<ObjectMarker>(program_, input);
    });
  }

  void open_dead_definers(const std::vector<SymbolId>& reached) {
    for (const SymbolId id : reached) {
      const Symbol& symbol = program_.symbols[id];
      if (symbol.is(Trait::defined) && !symbol.live) reopen(program_, symbol.winner);
    }
  }

  void pass_on(SymbolId id) {
    const Symbol& symbol = program_.symbols[id];
    if (const auto& marker = markers_[index_of(symbol.winner)]) {
      marker->mark_definition(symbol.definition.use);
    } else if (symbol.is(Trait::defined) && !symbol.live && program_.find_open(symbol.winner)->object) {
      give_up("a section came back to life after its object had been scanned");
    }
  }

  Program& program_;
  std::vector<std::unique_ptr<ObjectMarker>> markers_;
};

}  // namespace

void mark_live_sections(Program& program) {
  if (program.options.gc_sections) return Collector(program).run();
  program.advance(OpenInput::Stage::marked, [](OpenInput&) {});
}

}  // namespace reweld
