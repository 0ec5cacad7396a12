// The entries that a global symbol has in the GOT, the PLT and the symbol table.
#include "reweld/layout/free_space.h"
#include "reweld/layout/steps.h"
#include "reweld/scan/relocation_rule.h"

namespace reweld {
namespace {

class EntryKeeper {
 public:
  EntryKeeper(const Program& program, Placement& placement)
      : program_(program), placement_(placement), layout_(placement.layout), elf_class_(program.arch.elf_class) {}

  void update(SymbolId id) {
    const Symbol& symbol = program_.symbols[id];
    const SymbolPlace old = layout_[id];
    SymbolPlace place = old;
    update_got(symbol, place);
    const bool has_plt_entry = symbol.needs.has(Role::plt);
    if (has_plt_entry && symbol.is(Trait::indirect)) indirect_.try_emplace(id, 0);
    update_index(id, has_plt_entry && !symbol.is(Trait::indirect), place, &SymbolPlace::plt, layout_.plt_symbols);
    if (!symbol.is(Trait::listed)) remove_from_symtab(id, symbol, place);
    update_index(id, program_.is_dynamic && symbol.is(Trait::dynamic), place, &SymbolPlace::dynamic,
                 layout_.dynamic_symbols);
    layout_.symbols.set(index_of(id), place);
    note(id, place.got != old.got || place.got_entries != old.got_entries || place.plt != old.plt);
  }

  // A full link takes room for many names at once, so that threads can fill it. A patch looks for a hole for each.
  void add_to_symtab(std::span<const SymbolId> ids) {
    const size_t each = program_.previous == nullptr ? 4096 : 1;
    const size_t first = layout_.symtab_symbols.size();
    layout_.symtab_symbols.append(ids);
    std::vector<SectionExtent> rooms((ids.size() + each - 1) / each);
    const auto for_each_name = [&](auto visit) {
      program_.workers.for_each(rooms.size(), [&](size_t room) {
        u64 offset = 0;
        for (size_t i = room * each; i < std::min(ids.size(), (room + 1) * each); i++) {
          visit(i, rooms[room].offset + offset);
          offset += program_.symbols[ids[i]].name_size + 1;
        }
        rooms[room].size = offset;
      });
    };
    for_each_name([](size_t, SectionOffset) {});
    for (SectionExtent& room : rooms) room = names_.allocate(room.size, 1, {});
    for_each_name([&](size_t i, SectionOffset name) {
      SymbolPlace& place = layout_.symbols.edit(index_of(ids[i]));
      place.symtab = first + i + 1;
      place.symtab_name = ShortOffset(name);
    });
  }

  // IFUNCs stand last in the PLT, so that a resolver may call an import, and in the order of their definitions, so
  // that the resolvers run in one order whatever edits came before. They step aside while the others change.
  void remove_indirect_plt_entries() {
    for (; layout_.indirect_plt_count != 0; layout_.indirect_plt_count--) {
      const SymbolId id = layout_.plt_symbols[layout_.plt_symbols.size() - 1];
      indirect_[id] = std::exchange(layout_.symbols.edit(index_of(id)).plt, 0);
      layout_.plt_symbols.pop_back();
    }
  }

  void append_indirect_plt_entries() {
    std::vector<SymbolId> ids;
    for (const auto& [id, old] : indirect_) {
      if (program_.symbols[id].needs.has(Role::plt) && program_.symbols[id].is(Trait::indirect)) ids.push_back(id);
    }
    std::ranges::sort(ids, {}, [&](SymbolId id) {
      const Symbol& symbol = program_.symbols[id];
      return std::tuple(!symbol.is(Trait::preemptible), program_.inputs[symbol.winner].order, symbol.definition.use);
    });
    for (const SymbolId id : ids) {
      layout_.plt_symbols.push_back(id);
      layout_.symbols.edit(index_of(id)).plt = layout_.plt_symbols.size();
    }
    layout_.indirect_plt_count = ids.size();
    for (const auto& [id, old] : indirect_) {
      if (layout_[id].plt != old) note(id, true);
    }
  }

 private:
  void note(SymbolId id, bool moved) {
    if (program_.previous == nullptr) return;
    placement_.stale_symbols.push_back(id);
    if (moved) placement_.moved_symbols.push_back(id);
  }

  [[nodiscard]] u64 got_size(Roles entries) const { return got_word_count(entries) * elf_class_.word_size(); }

  // With no slack, and only in sections whose holes hold whole entries.
  static ShortOffset resize(FreeSpace& space, ShortOffset offset, u64 old_size, u64 size) {
    if (size == old_size) return offset;
    space.release({*offset, old_size});
    return size == 0 ? ShortOffset() : ShortOffset(space.allocate(size, 1, {}).offset);
  }

  void update_got(const Symbol& symbol, SymbolPlace& place) {
    const Roles entries = symbol.needs & kGotNeeds;
    if (entries.empty() && place.got_entries.empty()) return;
    u32 count = 0;
    for_each_got_entry(entries,
                       [&](Term term) { count += got_entry(program_, term, symbol.traits).relocation_count(); });
    const u64 each = elf_class_.relocation_size();
    place.got = resize(got_, place.got, got_size(place.got_entries), got_size(entries));
    place.relocations = resize(relocations_, place.relocations, place.relocation_count * each, count * each);
    place.got_entries = entries;
    place.relocation_count = count;
  }

  void remove_from_symtab(SymbolId id, const Symbol& symbol, SymbolPlace& place) {
    place.symtab_name = resize(names_, place.symtab_name, place.symtab != 0 ? symbol.name_size + 1 : 0, 0);
    update_index(id, false, place, &SymbolPlace::symtab, layout_.symtab_symbols);
  }

  // These tables have no filler, so the last entry takes the place of one that goes.
  void update_index(SymbolId id, bool wanted, SymbolPlace& place, u32 SymbolPlace::*index,
                    PagedVector<SymbolId>& table) {
    if (wanted == (place.*index != 0)) return;
    if (wanted) {
      table.push_back(id);
      place.*index = table.size();
      return;
    }
    const SymbolId last = table[table.size() - 1];
    if (last != id) {
      table.edit(place.*index - 1) = last;
      layout_.symbols.edit(index_of(last)).*index = place.*index;
      note(last, index == &SymbolPlace::plt);
    }
    table.pop_back();
    place.*index = 0;
  }

  const Program& program_;
  Placement& placement_;
  Layout& layout_;
  ElfClass elf_class_;
  FreeSpace got_{layout_[SectionId::got]};
  FreeSpace relocations_{layout_[SectionId::dynamic_relocations]};
  FreeSpace names_{layout_[SectionId::symbol_strings]};
  std::map<SymbolId, u32> indirect_;  // The IFUNCs that have or had a PLT entry, and their old ones.
};

}  // namespace

void update_symbol_entries(const Program& program, Placement& placement) {
  EntryKeeper keeper(program, placement);
  keeper.remove_indirect_plt_entries();
  const SymbolTable& symbols = program.symbols;
  // Most symbols of a full link have no entries yet, and need none but that in .symtab.
  const auto may_change = [&](SymbolId id) {
    return program.previous != nullptr || placement.layout[id] != SymbolPlace{} || symbols[id].is(Trait::dynamic) ||
           symbols[id].needs.has_any(kGotNeeds | Role::plt);
  };
  for (const SymbolId id : symbols.touched_where(program.workers, may_change)) keeper.update(id);
  keeper.add_to_symtab(symbols.touched_where(
      program.workers, [&](SymbolId id) { return symbols[id].is(Trait::listed) && placement.layout[id].symtab == 0; }));
  keeper.append_indirect_plt_entries();
}

}  // namespace reweld
