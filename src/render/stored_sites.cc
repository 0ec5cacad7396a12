// Stores again, from their records, the sites in closed objects whose symbols moved or changed their size.

#include "reweld/render/far_branches.h"
#include "reweld/render/render.h"

namespace reweld {
namespace {

bool store_again(const Output& output, const Site& site) {
  const Formula formula = site.formula();
  const Address place = output.layout[site.section].address + *site.offset;
  const u64 value =
      output.evaluator.evaluate(formula, output.evaluator.target_of(site.symbol, formula.term), site.addend, place);
  u8* const bytes = output.region(site.section, {*site.offset, size_of(site.field)}).data();
  if (!is_in_instruction(site.field)) return store_field(bytes, site.field, value);
  copy_bytes(bytes,
             output.old_image.subspan(raw(output.old_layout[site.section].offset + *site.offset), size_of(site.field)));
  return store_field(bytes, site.field, value) ||
         store_through_thunk(output, bytes, site.field,
                             {site.section, place, thunk_key(output.program, site.symbol, site.addend), place + value});
}

void rewrite(const Output& output, InputId user, const Site& site) {
  if (site.section != SectionId::none && store_again(output, site)) return;
  const Program& program = output.program;
  give_up(program.inputs.name_of(user), " cannot reach the new address of ",
          program.readable(program.symbols.name(site.symbol)));
}

// Every edited function changes its size and few inputs ask for one, so this goes by the users and not by the symbols.
void follow_sizes(const Output& output, std::vector<InputId>& size_users) {
  const Program& program = output.program;
  for (const InputId user : program.previous->get_array<InputId>({Table::size_users})) {
    if (program.find_open(user) != nullptr || !program.inputs[user].loaded) continue;
    size_users.push_back(user);
    for (const Site& site : stored_record<Site>(program, Table::sites, user)) {
      if (site.formula().term == Term::size) rewrite(output, user, site);
    }
  }
  std::ranges::sort(size_users);
}

}  // namespace

void for_each_moved_site(const Program& program, const Placement& placement,
                         const std::function<void(InputId user, const Site& site)>& visit) {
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
  for (const auto& [user, moved] : moved_by_user) {
    const std::span<const Site> sites = stored_record<Site>(program, Table::sites, user);
    for (const SymbolId id : moved) {
      for (auto at = std::ranges::lower_bound(sites, id, {}, &Site::symbol); at != sites.end() && at->symbol == id;
           ++at)
        visit(user, *at);
    }
  }
}

void rewrite_stored_sites(const Output& output, Rendering& rendering) {
  if (output.program.previous == nullptr) return;
  for_each_moved_site(output.program, output.placement,
                      [&](InputId user, const Site& site) { rewrite(output, user, site); });
  follow_sizes(output, rendering.size_users);
}

}  // namespace reweld
