// --gc-sections. Marks spread within each open object in parallel, and cross between objects in rounds.
//
// A patch marks only the open objects, starting from the roots and from what the closed ones keep. It opens a closed
// object when one of its dead sections is reached, and when one of its live sections no longer is (reference_graph.cc).
#include <algorithm>

#include "reweld/base/sorted.h"
#include "reweld/resolve/linker_symbols.h"
#include "reweld/resolve/steps.h"

namespace reweld {
namespace {

bool is_kept_by_kind(const Program& program, const ObjectFile& object, u32 section) {
  const SectionHeader& header = object.sections()[section];
  if ((header.flags & kSectionRetain) != 0 || header.type == SHT_INIT_ARRAY || header.type == SHT_FINI_ARRAY ||
      header.type == SHT_PREINIT_ARRAY || header.is_lone_note()) {
    return true;
  }
  if (header.follows_another()) return false;
  const std::string_view name = object.section_name(section);
  // Without .stapsdt.base debuggers ignore the probes, even those whose notes are in a group.
  if (name == ".stapsdt.base" || name == ".init" || name == ".fini" || name == ".jcr" || name.starts_with(".ctors") ||
      name.starts_with(".dtors") || name.starts_with(".init_array") || name.starts_with(".fini_array")) {
    return true;
  }
  return program.options.boundaries_keep_sections && is_c_identifier(name) &&
         std::ranges::any_of(std::array{kSectionStartPrefix, kSectionStopPrefix}, [&](auto prefix) {
           const std::optional<SymbolId> id = program.symbols.find(concat(prefix, name));
           return id && program.symbols[*id].is(Trait::provided) && program.symbols[*id].is(Trait::referenced);
         });
}

class ObjectMarker {
 public:
  ObjectMarker(const Program& program, OpenInput& input) : program_(program), input_(input), object_(*input.object) {
    list_companions();
    start();
  }

  // Forgets all marks, and sets those that need no other open object.
  void start() {
    for (const u32 section : std::exchange(marked_, {})) input_.states[section] = SectionState::dead;
    done_ = 0;
    input_.keeps.assign(input_.uses.size(), false);
    input_.edges.clear();
    for (u32 i = 1; i < input_.states.size(); i++) {
      if (input_.states[i] == SectionState::dead &&
          (is_kept_by_kind(program_, object_, i) || program_.script.keeps(program_.inputs, input_, i))) {
        keep(i, GraphNode::root);
      }
    }
    for (u32 use = 0; use < input_.uses.size(); use++) {
      if (!program_.wins(input_, use)) continue;
      const SymbolId id = input_.uses[use].symbol;
      if (program_.symbols[id].traits.has_any(kRootTraits)) {
        keep(input_.section_of(use), GraphNode::root);
      } else if (is_kept_by_finished_input(id)) {
        mark_definition(use);
      }
    }
  }

  void mark_definition(u32 use) { mark(input_.section_of(use)); }

  [[nodiscard]] bool has_work() const { return done_ != marked_.size(); }

  void spread() {
    while (has_work()) {
      const u32 section = marked_[done_++];
      follow(section, object_.relocations(section));
      for (u32 at = first_companion_[section]; at != 0; at = companions_[at].next) follow(section, companions_[at]);
    }
  }

  std::vector<SymbolId> take_reached() { return std::exchange(reached_, {}); }

  void finish_edges() {
    std::vector<Edge>& edges = input_.edges;
    for (u32 use = 0; use < input_.uses.size(); use++) {
      if (program_.wins(input_, use) && input_.is_live(input_.section_of(use)))
        edges.push_back({node_of_section(input_.section_of(use)), node_of(input_.uses[use].symbol)});
    }
    sort_unique(edges);
  }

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

  [[nodiscard]] bool is_kept_by_finished_input(SymbolId id) const {
    return program_.previous != nullptr && program_.symbols.any_xref(id, [&](const Xref& xref) {
      if (!xref.roles.has(Role::keeps) || !program_.is_loaded(xref)) return false;
      const OpenInput* user = program_.find_open(xref.input);
      return user == nullptr || user->stage >= OpenInput::Stage::scanned;
    });
  }

  void mark(u32 section) {
    if (input_.states[section] != SectionState::dead) return;
    input_.states[section] = SectionState::live;
    marked_.push_back(section);
  }

  void add_edge(GraphNode to, GraphNode from) {
    std::vector<Edge>& edges = input_.edges;
    if (records_edges_ && to != from && (edges.empty() || edges.back() != Edge{to, from})) edges.push_back({to, from});
  }

  void keep(u32 section, GraphNode from) {
    mark(section);
    if (input_.is_live(section)) add_edge(node_of_section(section), from);
  }

  void follow(u32 section, const Companion& companion) {
    if (!companion.is_frame) return keep(companion.index, node_of_section(section));
    for (const u32 index : {companion.index, input_.frames[companion.index].cie}) {
      const FrameRecord& record = input_.frames[index];
      follow(section, object_.relocations(record.section).subspan(record.first_relocation, record.relocation_count));
    }
  }

  void follow(u32 section, std::span<const Relocation> relocations) {
    for (const Relocation& relocation : relocations) {
      if (relocation.symbol >= object_.symbols().size()) continue;  // Scanning reports it.
      const u32 use = input_.use_of(relocation.symbol);
      if (use == kNoUse) {
        keep(object_.section_of(relocation.symbol), node_of_section(section));
        continue;
      }
      add_edge(node_of(input_.uses[use].symbol), node_of_section(section));
      if (!input_.keeps[use]) reached_.push_back(input_.uses[use].symbol);
      input_.keeps[use] = true;
    }
  }

  const Program& program_;
  OpenInput& input_;
  const ObjectFile& object_;
  const bool records_edges_ = program_.keeps_state || !program_.options.explanations.why_live.empty();
  std::vector<u32> first_companion_;
  std::vector<Companion> companions_{1};
  std::vector<u32> marked_;
  size_t done_ = 0;  // The marked sections whose references have been followed.
  std::vector<SymbolId> reached_;
};

class Collector {
 public:
  explicit Collector(Program& program) : program_(program), markers_(program.inputs.size()) {}

  void run() {
    mark();
    if (program_.previous == nullptr) return;
    const std::vector<InputId> shrunk = closed_inputs_with_dead_sections(program_);
    if (shrunk.empty()) return;
    // Some of the marks so far came from those dead sections.
    for (const InputId id : shrunk) reopen(program_, id);
    reached_while_closed_.clear();
    for (const auto& marker : markers_) {
      if (marker) marker->start();
    }
    mark();
  }

 private:
  void mark() {
    std::vector<SymbolId> reached;
    for (bool has_new_inputs = true; has_new_inputs || !reached.empty();) {
      // Only then may a round visit all inputs, since a long chain of calls takes as many rounds as it has objects.
      if (has_new_inputs) start_markers();
      for (const SymbolId id : std::exchange(reached, {})) pass_on(id);
      if (has_new_inputs) pass_on_to_newly_opened();
      const std::vector<ObjectMarker*> busy = std::exchange(busy_, {});
      program_.workers.for_each(busy.size(), [&](size_t i) { busy[i]->spread(); });
      for (ObjectMarker* marker : busy) std::ranges::copy(marker->take_reached(), std::back_inserter(reached));
      has_new_inputs = program_.previous != nullptr && open_dead_definers(reached);
    }
    if (!program_.keeps_state) return;
    program_.workers.for_each(markers_.size(), [&](size_t i) {
      if (markers_[i]) markers_[i]->finish_edges();
    });
  }

  void start_markers() {
    claim_definitions(program_);
    program_.open.advance(program_, OpenInput::Stage::marked, [&](OpenInput& input) {
      if (input.object) markers_[index_of(input.id)] = std::make_unique<ObjectMarker>(program_, input);
    });
    for (const auto& marker : markers_) {
      if (marker && marker->has_work()) busy_.push_back(marker.get());
    }
  }

  // Returns whether there were any.
  bool open_dead_definers(const std::vector<SymbolId>& reached) {
    bool has_opened = false;
    for (const SymbolId id : reached) {
      const Symbol& symbol = program_.symbols[id];
      if (!symbol.is(Trait::defined) || symbol.live || program_.find_open(symbol.winner) != nullptr) continue;
      reopen(program_, symbol.winner);
      has_opened = true;
    }
    return has_opened;
  }

  void pass_on(SymbolId id) {
    const Symbol& symbol = program_.symbols[id];
    if (const auto& marker = markers_[index_of(symbol.winner)]) {
      const bool was_idle = !marker->has_work();
      marker->mark_definition(symbol.definition.use);
      if (was_idle && marker->has_work()) busy_.push_back(marker.get());
    } else if (symbol.is(Trait::defined) && !symbol.live && program_.find_open(symbol.winner)->object) {
      give_up("a section came back to life after its object had been scanned");
    } else if (program_.previous != nullptr) {
      reached_while_closed_[symbol.winner].push_back(id);
    }
  }

  void pass_on_to_newly_opened() {
    std::erase_if(reached_while_closed_, [&](const auto& entry) {
      if (!markers_[index_of(entry.first)]) return false;
      for (const SymbolId id : entry.second) pass_on(id);
      return true;
    });
  }

  Program& program_;
  std::vector<std::unique_ptr<ObjectMarker>> markers_;
  std::vector<ObjectMarker*> busy_;
  std::map<InputId, std::vector<SymbolId>> reached_while_closed_;
};

}  // namespace

void mark_live_sections(Program& program) {
  if (program.options.gc_sections) return Collector(program).run();
  program.open.advance(program, OpenInput::Stage::marked, [](OpenInput&) {});
}

}  // namespace reweld
