// Stores again, from their records, the sites in closed objects whose symbols moved or changed their size.
#include <algorithm>

#include "reweld/patch/patch.h"

namespace reweld {
namespace {

std::span<const Site> sites_of(SymbolId id, std::span<const Site> sorted) {
  const auto first = std::ranges::lower_bound(sorted, id, {}, &Site::symbol);
  return {first, std::find_if(first, sorted.end(), [&](const Site& site) { return site.symbol != id; })};
}

void rewrite(const Program& program, const Layout& layout, const Evaluator& evaluator, InputId user, const Site& site,
             Image& image) {
  const OutputSection& section = layout[site.section];
  const Formula formula = site.formula();
  const u64 value = evaluator.evaluate(formula, evaluator.target_of(site.symbol, formula.term), site.addend,
                                       section.address + site.offset);
  if (site.section == SectionId::none ||
      !store_field(image.region(section.offset + site.offset, size_of(formula.field)).data(), formula.field, value)) {
    give_up(program.inputs.name_of(user), " cannot reach the new address of ",
            program.readable(program.symbols.name(site.symbol)));
  }
}

}  // namespace

void rewrite_sites(const Program& program, const Placement& placement, Image& image) {
  std::map<InputId, std::vector<SymbolId>> moved_by_user;
  for (const SymbolId id : placement.moved_symbols) {
    program.symbols.for_each_xref(id, [&](const Xref& xref) {
      if (!program.is_loaded(xref) || program.inputs[xref.input].kind != InputKind::object ||
          program.find_open(xref.input) != nullptr)
        return;
      std::vector<SymbolId>& moved = moved_by_user[xref.input];
      if (moved.empty() || moved.back() != id) moved.push_back(id);
    });
  }

  const Layout& layout = placement.layout;
  const Evaluator evaluator(program, layout);
  for (const auto& [user, moved] : moved_by_user) {
    const std::span<const Site> sites = stored_record<Site>(*program.previous, Table::sites, program.inputs, user);
    for (const SymbolId id : moved) {
      for (const Site& site : sites_of(id, sites)) rewrite(program, layout, evaluator, user, site, image);
    }
  }
}

// Every edited function changes its size and few inputs ask for one, so this goes by the users and not by the symbols.
void rewrite_size_sites(const Program& program, const Layout& layout, std::vector<InputId>& size_users, Image& image) {
  const Evaluator evaluator(program, layout);
  for (const InputId user : program.previous->get_array<InputId>({Table::size_users})) {
    if (is_replaced(program, user)) continue;
    size_users.push_back(user);
    for (const Site& site : stored_record<Site>(*program.previous, Table::sites, program.inputs, user)) {
      if (site.term == Term::size) rewrite(program, layout, evaluator, user, site, image);
    }
  }
  std::ranges::sort(size_users);
}

}  // namespace reweld
