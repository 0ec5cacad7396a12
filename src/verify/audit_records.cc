// A wrong record leaves this output right, and spoils the next patch.
#include <algorithm>

#include "reweld/verify/audit.h"

namespace reweld {
namespace {

class RecordAuditor {
 public:
  explicit RecordAuditor(const Replay& replay)
      : program_(replay.program), layout_(replay.placement.layout), store_(replay.store), record_(replay.record) {
    symbols_.attach(store_, record_.symbols);
    stored_layout_.load(store_);
    // The fresh table numbers its symbols differently. Adopting the placement has shown that each is recorded.
    for (u32 i = 0; i < program_.symbols.size(); i++)
      ids_.push_back(*symbols_.find(program_.symbols[SymbolId{i}].name_hash));
  }

  void audit(const Rendering& rendering) const {
    for (u32 i = 0; i < ids_.size(); i++) check_symbol(SymbolId{i});
    for (const InputId id : program_.inputs.in_order()) check_input(id, rendering.inputs[index_of(id)]);
    u64 xrefs = 0;
    for (u32 i = 0; i < symbols_.size(); i++) xrefs += symbols_[SymbolId{i}].xref_count;
    for (const SymbolId id : ids_) xrefs -= symbols_[id].xref_count;
    require(xrefs == 0, "a symbol that no input has", "cross references");
    require(std::ranges::equal(store_.get_array<InputId>({Table::size_users}), rendering.size_users), "the program",
            "users of sizes");
    for (const auto& [key, bytes] : rendering.index_records) {
      require(as_text(store_.get(key)) == as_text(bytes),
              key.index == 0 ? "the program" : program_.inputs.name_of(InputId{key.index}), "indexed names");
    }
  }

 private:
  static void require(bool agrees, std::string_view owner, std::string_view what) {
    if (!agrees) throw Mismatch{concat("the database has wrong ", what, " for ", owner)};
  }

  [[nodiscard]] Roles meaningful(InputId input, Roles roles) const {
    return program_.inputs[input].loaded ? roles : roles.replaced(kFindings, {});
  }

  [[nodiscard]] auto xrefs_of(const SymbolTable& symbols, SymbolId id) const {
    std::vector<std::tuple<InputId, u32, u64, u8>> xrefs;
    symbols.for_each_xref(id, [&](const Xref& xref) {
      xrefs.emplace_back(xref.input, std::bit_cast<u32>(meaningful(xref.input, xref.roles)), xref.common.size(),
                         xref.common.alignment_log2());
    });
    std::ranges::sort(xrefs);
    return xrefs;
  }

  void check_symbol(SymbolId id) const {
    const SymbolId old = ids_[index_of(id)];
    const Symbol& fresh = program_.symbols[id];
    const Symbol& stored = symbols_[old];
    const std::string_view name = program_.symbols.name(id);
    // Names are found by their hashes, so this is where two with one hash would show.
    require(symbols_.name(old) == name, name, "spelling");
    auto decisions = [](const Symbol& symbol) {
      return std::tie(symbol.provider, symbol.winner, symbol.group_owner, symbol.definition, symbol.traits,
                      symbol.needs, symbol.version, symbol.common_alignment_log2, symbol.live, symbol.copied);
    };
    require(decisions(fresh) == decisions(stored), name, "facts");
    require(xrefs_of(program_.symbols, id) == xrefs_of(symbols_, old), name, "cross references");
    require(layout_[id] == stored_layout_[old], name, "addresses");
    if (layout_[id].dynamic == 0) return;
    DynamicPlace place = layout_.dynamic_places[layout_[id].dynamic - 1];
    place.facts.symbol = old;
    require(place == stored_layout_.dynamic_places[layout_[id].dynamic - 1], name, "places in .dynsym");
  }

  template <class T>
  [[nodiscard]] std::span<const T> stored(Table table, InputId id) const {
    return store_.get_array<T>({table, static_cast<u32>(id), program_.inputs[id].content});
  }

  [[nodiscard]] GraphNode renumbered(GraphNode node) const {
    const auto number = static_cast<u32>(node);
    return (number & kSymbolNodeBit) != 0 ? node_of(ids_[number & ~kSymbolNodeBit]) : node;
  }

  void check_input(InputId id, const RenderedInput& rendered) const {
    const Input& fresh = program_.inputs[id];
    const Input& row = record_.inputs[index_of(id)];
    const OpenInput& input = *program_.find_open(id);
    const std::string name = program_.inputs.name_of(id);
    require(fresh.loaded == row.loaded && fresh.mapped_at_run_time == row.mapped_at_run_time &&
                (!fresh.loaded || fresh.demands == row.demands),
            name, "facts");
    require(std::ranges::equal(input.uses, stored<Use>(Table::uses, id),
                               [&](const Use& ours, const Use& old) {
                                 return ids_[index_of(ours.symbol)] == old.symbol &&
                                        ours.roles == meaningful(id, old.roles) && ours.common == old.common;
                               }),
            name, "symbols");
    require(std::ranges::equal(rendered.frames, stored<FrameEntry>(Table::frames, id)), name, "unwind records");

    std::vector<Site> sites = rendered.sites;
    for (Site& site : sites) site.symbol = ids_[index_of(site.symbol)];
    std::ranges::stable_sort(sites, {}, &Site::symbol);
    require(as_text(bytes_of_all(sites)) == as_text(bytes_of_all(stored<Site>(Table::sites, id))), name, "sites");

    std::vector<Edge> edges;
    for (const Edge& edge : input.edges) edges.push_back({renumbered(edge.to), renumbered(edge.from)});
    std::ranges::sort(edges);
    require(std::ranges::equal(edges, stored<Edge>(Table::edges, id)), name, "references between sections");
  }

  const Program& program_;
  const Layout& layout_;
  const Store& store_;
  const ProgramRecord& record_;
  SymbolTable symbols_;
  Layout stored_layout_;
  std::vector<SymbolId> ids_;  // In the database, by fresh id.
};

}  // namespace

void audit_records(const Replay& replay, const Rendering& rendering) {
  RecordAuditor(replay).audit(rendering);
  if (replay.program.is_dynamic && !std::ranges::equal(replay.store.get({Table::dynamic_names}),
                                                       replay.placement.tables.at(SectionId::dynamic_strings)))
    throw Mismatch{"the database has a wrong copy of .dynstr"};
}

}  // namespace reweld
