// A section goes into the patch whole if any of its pieces does, so that offsets stay right for the debug information
// and the unwind tables. The patch is linked for fixed addresses and has no dynamic relocations, so whatever a GOT or
// a PLT would hold is either taken from the module's own, or looked up now and added as *glue*.
#include "patch_object.h"

#include <algorithm>

#include "refusal.h"
#include "reweld/base/demangle.h"
#include "reweld/elf/object_builder.h"

namespace reweld {
namespace {

constexpr u8 kTrap = 0xcc;
constexpr u64 kGlueAlignment = 16;
// The assembler's temporary symbols are left out of the output.
constexpr std::string_view kUnlisted = ".L";

// A symbol of the object that is being made, and an offset from it.
struct Destination {
  u32 symbol = 0;
  i64 offset = 0;
};

class PatchObjectMaker {
 public:
  PatchObjectMaker(const Plan& plan, const Replacement& replacement, Imports& imports)
      : plan_(plan),
        replacement_(replacement),
        object_(*replacement.object),
        file_(object_.file()),
        imports_(imports) {}

  PatchObject make(u64 reserved) {
    add_sections(reserved);
    add_symbols();
    for (u32 index = 0; index < object_.pieces().size(); index++) add_piece(index);
    add_frames();
    add_debug_relocations();
    list_places();
    made_.bytes = std::move(builder_).finish();
    return std::move(made_);
  }

 private:
  [[nodiscard]] bool is_kept(u32 section) const { return kept_[section]; }
  [[nodiscard]] bool is_in_patch(Landing landing) const {
    return landing.piece != kNone && replacement_.decisions[landing.piece].is_in_patch;
  }
  [[nodiscard]] Destination fixed(u64 address) const { return {zero_, static_cast<i64>(address)}; }
  [[nodiscard]] Destination in_patch(Landing landing) const {
    const Piece& piece = object_.pieces()[landing.piece];
    if (piece.section == 0)
      return {section_symbols_[made_.zeroed_data],
              static_cast<i64>(made_.common_offsets.at(landing.piece)) + landing.offset};
    return {section_symbols_[piece.section], static_cast<i64>(piece.extent.offset) + landing.offset};
  }

  void add_section(u32 index) {
    const SectionHeader& old = file_.sections()[index];
    std::string_view name = file_.section_name(index);
    SectionHeader header{.type = old.type == SHT_NOBITS ? u32{SHT_NOBITS} : u32{SHT_PROGBITS},
                         .flags = old.flags & (SHF_ALLOC | SHF_WRITE | SHF_EXECINSTR),
                         .size = old.size,
                         .alignment = old.alignment};
    if (name == ".eh_frame" || name.starts_with(".debug_")) {
      kept_[index] = true;
    } else if (is_kept(index)) {
      header.flags |= SHF_ALLOC;
      name = (old.flags & SHF_EXECINSTR) != 0 ? ".text"
             : old.type == SHT_NOBITS         ? ".bss"
             : (old.flags & SHF_WRITE) != 0   ? ".data"
                                              : ".rodata";
    } else {
      builder_.add_section(".unused", {.type = SHT_PROGBITS, .flags = SHF_EXCLUDE});
      return;
    }
    std::vector<u8>& content = builder_[builder_.add_section(name, header)].content;
    content.assign(file_.contents(index).begin(), file_.contents(index).end());
    // Its last function may need room for a jump one day.
    if (name == ".text") content.insert(content.end(), kJumpSize, kTrap);
    if (!header.is_allocated()) return;
    made_.memory_size += old.size + old.alignment + kJumpSize;
    made_.alignment = std::max<u64>(made_.alignment, old.alignment);
  }

  void add_sections(u64 reserved) {
    kept_.resize(file_.sections().size());
    u64 zeroed_size = reserved;
    u64 zeroed_alignment = kGlueAlignment;
    for (u32 index = 0; index < object_.pieces().size(); index++) {
      const Piece& piece = object_.pieces()[index];
      if (!is_in_patch({index})) continue;
      kept_[piece.section] = piece.section != 0;
      if (piece.section != 0) continue;
      const u64 alignment = std::max<u64>(u64{file_.symbols()[piece.symbols[0]].value}, 1);
      zeroed_alignment = std::max(zeroed_alignment, alignment);
      made_.common_offsets[index] = align_up(zeroed_size, alignment);
      zeroed_size = made_.common_offsets[index] + piece.extent.size;
    }
    for (u32 index = 1; index < file_.sections().size(); index++) add_section(index);
    made_.glue_code = builder_.add_section(
        ".text", {.type = SHT_PROGBITS, .flags = SHF_ALLOC | SHF_EXECINSTR, .alignment = kGlueAlignment});
    glue_words_ =
        builder_.add_section(".rodata", {.type = SHT_PROGBITS, .flags = SHF_ALLOC, .alignment = kGlueAlignment});
    made_.zeroed_data = builder_.add_section(
        ".bss",
        {.type = SHT_NOBITS, .flags = SHF_ALLOC | SHF_WRITE, .size = zeroed_size, .alignment = zeroed_alignment});
    made_.section_count = builder_.section_count();
    made_.memory_size += zeroed_size + zeroed_alignment;
    made_.alignment = std::max(made_.alignment, zeroed_alignment);
    kept_.resize(made_.section_count, true);
    builder_.add_stack_note(false);
  }

  // The object's symbols keep their indices, and all become local. Only what the patch really holds keeps its name.
  void add_symbols() {
    for (u32 index = 1; index < file_.symbols().size(); index++) {
      const ElfSymbol& old = file_.symbols()[index];
      const u32 section = file_.section_of(index);
      const Landing landing =
          old.type() == STT_FUNC || old.type() == STT_OBJECT ? object_.landing_of(index, 0) : Landing{};
      const bool is_listed = is_in_patch(landing) && section != 0 &&
                             (old.type() == STT_FUNC || replacement_.decisions[landing.piece].old == nullptr);
      if (is_listed) {
        builder_.add_symbol(file_.symbol_name(index),
                            {.info = symbol_info(STB_LOCAL, old.type()), .value = old.value, .size = old.size},
                            section);
      } else {
        builder_.add_symbol(kUnlisted, {.section = SHN_ABS, .value = is_kept(section) ? u64{old.value} : 0}, section);
      }
    }
    zero_ = builder_.add_symbol(kUnlisted, {.section = SHN_ABS});
    section_symbols_.resize(made_.section_count);
    for (u32 section = 1; section < made_.section_count; section++) {
      if (is_kept(section))
        section_symbols_[section] = builder_.add_symbol("", {.info = symbol_info(STB_LOCAL, STT_SECTION)}, section);
    }
    // The patch's other objects find what is fresh by its name.
    for (u32 index = file_.first_global(); index < file_.symbols().size(); index++) {
      const Binding& binding = *object_.binding_of(index);
      const Landing landing = binding.is_own ? object_.landing_of(index, 0) : Landing{};
      if (landing.piece == kNone || replacement_.decisions[landing.piece].fate != Fate::fresh) continue;
      const Piece& piece = object_.pieces()[landing.piece];
      if (piece.is_writable && file_.symbols()[index].binding() != STB_GLOBAL && binding.is_exported &&
          file_.symbols()[index].visibility() == STV_DEFAULT)
        imports_.require_unique(binding, object_.describe(piece));
      globals_[binding.key] = builder_.add_symbol(shared_name(binding),
                                                  {.info = symbol_info(STB_GLOBAL, STT_NOTYPE),
                                                   .other = STV_HIDDEN,
                                                   .value = static_cast<u64>(in_patch(landing).offset)},
                                                  piece.section != 0 ? piece.section : made_.zeroed_data);
    }
  }

  // No name of the linker's own can look like this.
  static std::string shared_name(const Binding& binding) {
    return concat(kUnlisted, hex(binding.key.low), hex(binding.key.high));
  }

  void relocate(u32 section, u64 offset, u32 type, Destination destination, i64 bias = 0) {
    builder_[section].relocations.push_back({offset, type, destination.symbol, destination.offset - bias});
  }

  Destination glue_words(std::initializer_list<Destination> words) {
    std::vector<u8>& content = builder_[glue_words_].content;
    const Destination start{section_symbols_[glue_words_], static_cast<i64>(content.size())};
    for (const Destination word : words) {
      relocate(glue_words_, content.size(), R_X86_64_64, word);
      content.resize(content.size() + sizeof(u64));
    }
    return start;
  }

  Destination glue_code(Bytes code) {
    std::vector<u8>& content = builder_[made_.glue_code].content;
    content.resize(align_up(content.size(), kGlueAlignment), kTrap);
    content.insert(content.end(), code.begin(), code.end());
    return {section_symbols_[made_.glue_code], static_cast<i64>(content.size() - code.size())};
  }

  void put_jump(u32 section, Extent over, Destination destination) {
    u8* code = &builder_[section].content[over.offset];
    std::fill_n(code, over.size, kTrap);
    copy_bytes(code, jump_code(0, kJumpSize));
    relocate(section, over.offset + 1, R_X86_64_PC32, destination, kJumpSize - 1);
  }

  void add_piece(u32 index) {
    const Piece& piece = object_.pieces()[index];
    const Decision& decision = replacement_.decisions[index];
    // A debugger may take this for the function, and call it.
    if (!decision.is_in_patch && piece.is_code && is_kept(piece.section) && decision.old != nullptr &&
        piece.extent.size >= kJumpSize)
      put_jump(piece.section, piece.extent, fixed(decision.old->address));
    if (!decision.is_in_patch) return;
    for (size_t i = 0; i < piece.links.size(); i++) {
      const Reference reference = plan_.decode(object_, piece, piece.links[i], false);
      add_link(piece, piece.links[i], reference);
      if (reference.absorbs_next) i++;
    }
  }

  void add_link(const Piece& piece, const Link& link, const Reference& reference) {
    const Formula formula = reference.formula;
    const u64 place = piece.extent.offset + link.at;
    reference.relax(&builder_[piece.section].content[place]);
    if (formula.field == Field::none && reference.fault == Reference::Fault::none) return;
    if (reference.fault != Reference::Fault::none || formula.base == Base::got || formula.term == Term::size ||
        formula.term == Term::got_base || formula.term == Term::got_descriptor) {
      refuse(object_.describe(piece), " has a relocation of type ", x86_64_arch().relocation_name(link.type),
             ", which cannot be updated; compile with the default code model and TLS dialect");
    }
    if (is_thread_local(formula.term)) return add_thread_link(piece, link, formula, place + reference.shift);

    const u32 type = formula.term == Term::address ? link.type : u32{R_X86_64_PC32};
    if (link.global != nullptr) return add_global_link(piece, link, formula, type);
    const Landing landing = settle_landing(replacement_, piece, link);
    const bool stays = stays_in_patch(replacement_, piece, link, landing);
    if (stays && link.relocation == kNone) return;
    const Decision& target = replacement_.decisions[landing.piece];
    const Destination destination =
        stays ? in_patch(landing)
              : fixed((target.old != nullptr ? target.old->address : target.found_at) + landing.offset);
    relocate(piece.section, place, type, formula.term == Term::got_address ? glue_words({destination}) : destination,
             link.bias);
  }

  [[nodiscard]] bool is_weak(const Binding& binding) const {
    return file_.symbols()[file_.first_global() + (&binding - object_.binding_of(file_.first_global()))].binding() ==
           STB_WEAK;
  }

  Destination fresh_global(const Binding& binding) {
    const auto [entry, is_new] = globals_.try_emplace(binding.key);
    if (is_new)
      entry->second = builder_.add_symbol(shared_name(binding), {.info = symbol_info(STB_GLOBAL, STT_NOTYPE)});
    return {entry->second};
  }

  Destination stub_for(const Binding& binding, const Import& import) {
    if (import.stub != 0) return fixed(import.stub);
    const auto [entry, is_new] = made_.stub_offsets.try_emplace(binding.key);
    if (is_new) entry->second = glue_code(far_jump_code(import.address)).offset;
    return {section_symbols_[made_.glue_code], static_cast<i64>(entry->second)};
  }

  // Empty for data that is too far away for the field.
  std::optional<Destination> global_destination(const Link& link, Formula formula, const Meaning& meaning) {
    const Binding& binding = *link.global;
    const GlobalPlace* place = meaning.place;
    const bool is_whole =
        formula.term == Term::got_address || (formula.base == Base::zero && size_of(formula.field) == sizeof(u64));
    if (meaning.is_fresh()) return fresh_global(binding);
    if (link.is_call() && !is_whole && place != nullptr && place->plt != 0) return fixed(plan_.bias + place->plt);
    // Another module may have taken the place of a library's definition.
    const bool may_be_elsewhere =
        binding.origin == Origin::object && binding.is_preemptible && place != nullptr && is_whole;
    if (meaning.address && !may_be_elsewhere) return fixed(*meaning.address);
    if (binding.origin == Origin::object && !meaning.address)
      refuse("the running program lacks ", demangle(binding.name));
    if (binding.origin == Origin::linker) refuse("the running program lacks the linker's symbol ", binding.name);
    if (binding.origin == Origin::missing && !binding.is_preemptible && (is_whole || formula.base == Base::zero))
      return fixed(0);

    const Import import = imports_.find(binding, is_weak(binding) || may_be_elsewhere);
    if (is_whole) return fixed(import.address != 0 ? import.address : meaning.address.value_or(0));
    const bool is_function = link.is_call() || binding.type == STT_FUNC || binding.type == STT_GNU_IFUNC;
    return is_function ? std::optional(stub_for(binding, import)) : std::nullopt;
  }

  void add_global_link(const Piece& piece, const Link& link, Formula formula, u32 type) {
    const Binding& binding = *link.global;
    const Meaning meaning = plan_.meaning_of(binding);
    const u64 place = piece.extent.offset + link.at;
    if (meaning.decision != nullptr && binding.type == STT_FUNC && link.global_offset != 0)
      refuse(object_.describe(piece), " refers to the middle of ", demangle(binding.name));
    const bool is_noted =
        binding.is_preemptible || binding.origin == Origin::imported || binding.origin == Origin::missing;
    if (is_noted) made_.sites.push_back({piece.section, place, {binding.name, link.global_offset}});
    if (formula.term == Term::got_address && meaning.place != nullptr && meaning.place->got_address != 0)
      return relocate(piece.section, place, type, fixed(plan_.bias + meaning.place->got_address), link.bias);
    if (std::optional<Destination> destination = global_destination(link, formula, meaning)) {
      destination->offset += link.global_offset;
      return relocate(piece.section, place, type,
                      formula.term == Term::got_address ? glue_words({*destination}) : *destination, link.bias);
    }

    // The executable would have had its own copy of the data, but the library has been using the original.
    const Extent instruction{piece.extent.offset + link.instruction.offset, link.instruction.length};
    const Bytes original = file_.contents(piece.section).subspan(instruction.offset, instruction.size);
    const std::vector<u8> code =
        instruction.size < kJumpSize
            ? std::vector<u8>{}
            : far_load_code(original, imports_.find(binding, is_weak(binding)).address + link.global_offset);
    if (code.empty())
      refuse(object_.describe(piece), " uses a library's ", demangle(binding.name),
             ", which is out of its reach; compile with -fPIC");
    const Destination glue = glue_code(code);
    put_jump(piece.section, instruction, glue);
    std::fill_n(&builder_[piece.section].content[instruction.offset + kJumpSize], instruction.size - kJumpSize,
                x86_64_arch().nop[0]);
    relocate(made_.glue_code, glue.offset + code.size() - (kJumpSize - 1), R_X86_64_PC32,
             {section_symbols_[piece.section], static_cast<i64>(instruction.end())}, kJumpSize - 1);
    made_.sites.back().site.instruction = instruction;
    made_.sites.back().site.original.assign(original.begin(), original.end());
  }

  void add_thread_link(const Piece& piece, const Link& link, Formula formula, u64 field) {
    const auto point_at = [&](Destination entry) { relocate(piece.section, field, R_X86_64_PC32, entry, link.bias); };
    if (formula.term == Term::got_module) return point_at(glue_words({fixed(imports_.module_number()), fixed(0)}));
    std::optional<u64> offset;
    if (link.global != nullptr) {
      const Meaning meaning = plan_.meaning_of(*link.global);
      const u64 entry = meaning.place == nullptr                  ? 0
                        : formula.term == Term::got_thread_offset ? meaning.place->got_thread_offset
                                                                  : meaning.place->got_module_and_offset;
      if (is_got_entry(formula.term) && entry != 0) return point_at(fixed(plan_.bias + entry));
      if (link.global->origin != Origin::object || !meaning.address ||
          (is_got_entry(formula.term) && link.global->is_preemptible))
        refuse(object_.describe(piece), " uses the thread-local variable ", demangle(link.global->name),
               " in a way that is new to its module");
      offset = *meaning.address + link.global_offset;
    } else if (const Entity* variable = replacement_.decisions[link.landings[0].piece].old) {
      offset = variable->address + link.landings[0].offset;
    }
    if (!offset) refuse(object_.describe(piece), " uses a thread-local variable that has no name");
    if (formula.term == Term::got_thread_offset) {
      if (link.global == nullptr) made_.sites.push_back({piece.section, field, {"", static_cast<i64>(*offset)}});
      return point_at(glue_words({fixed(imports_.thread_offset(*offset))}));
    }
    if (formula.term == Term::got_module_and_offset)
      return point_at(glue_words({fixed(imports_.module_number()), fixed(*offset)}));
    const u64 value = *offset - (formula.term == Term::thread_offset ? plan_.module.thread_pointer() : 0);
    std::ignore = store_field(&builder_[piece.section].content[field], formula.field, value);
  }

  // The linker drops an entry that names no function.
  void add_frames() {
    std::set<u32> records;
    const auto relocations_of = [&](const FrameRecord& record) {
      return file_.relocations(record.section).subspan(record.first_relocation, record.relocation_count);
    };
    for (u32 index = 0; index < object_.frames().size(); index++) {
      const FrameRecord& record = object_.frames()[index];
      if (record.function != 0 &&
          is_in_patch(object_.landing_of(relocations_of(record)[0].symbol, relocations_of(record)[0].addend)))
        records.insert({record.cie, index});
    }
    for (const u32 index : records) {
      const FrameRecord& record = object_.frames()[index];
      for (const Relocation& relocation : relocations_of(record)) {
        const Binding* personality = record.cie == index ? object_.binding_of(relocation.symbol) : nullptr;
        const Link link{.type = relocation.type, .global = personality};
        const Landing landing = object_.landing_of(relocation.symbol, relocation.addend);
        if (personality != nullptr) {
          relocate(record.section, relocation.offset, link.type,
                   global_destination(link, link.formula(), plan_.meaning_of(*personality)).value());
        } else if (is_in_patch(landing)) {
          relocate(record.section, relocation.offset, link.type, in_patch(landing));
        } else if (landing.piece != kNone && replacement_.decisions[landing.piece].old != nullptr) {
          relocate(record.section, relocation.offset, link.type,
                   fixed(replacement_.decisions[landing.piece].old->address));
        } else {
          refuse("the unwind tables of ", object_.name(), " refer to something that has no name");
        }
      }
    }
  }

  // A debugger is to show the variables that the process uses, and not their copies.
  void add_debug_relocations() {
    for (u32 section = 1; section < file_.sections().size(); section++) {
      if (!file_.section_name(section).starts_with(".debug_")) continue;
      std::vector<Relocation>& relocations = builder_[section].relocations;
      relocations.reserve(file_.relocations(section).size());
      for (const Relocation& relocation : file_.relocations(section)) {
        if (relocation.type != R_X86_64_64 && relocation.type != R_X86_64_32) continue;
        relocations.push_back(relocation);
        if (relocation.type != R_X86_64_64 || relocation.symbol >= file_.symbols().size()) continue;
        const Landing landing = object_.landing_of(relocation.symbol, relocation.addend);
        const Entity* old = landing.piece != kNone ? replacement_.decisions[landing.piece].old : nullptr;
        if (old != nullptr && old->kind != PieceKind::function)
          relocations.back() = {relocation.offset, R_X86_64_64, zero_, static_cast<i64>(old->address) + landing.offset};
      }
    }
  }

  void list_places() {
    const u32 list = builder_.add_section(kPlacesSection, {.type = SHT_PROGBITS, .alignment = sizeof(u64)});
    builder_[list].content.resize(made_.section_count * sizeof(u64));
    for (u32 section = 1; section < made_.section_count; section++) {
      if (is_kept(section) && builder_[section].header.is_allocated() && builder_[section].name != ".eh_frame")
        relocate(list, section * sizeof(u64), R_X86_64_64, {section_symbols_[section]});
    }
    made_.memory_size += builder_[made_.glue_code].content.size() + builder_[glue_words_].content.size();
  }

  const Plan& plan_;
  const Replacement& replacement_;
  const NewObject& object_;
  const ObjectFile& file_;
  Imports& imports_;

  ObjectBuilder builder_{ElfClass(true), EM_X86_64};
  PatchObject made_;
  std::vector<bool> kept_;  // By section.
  std::vector<u32> section_symbols_;
  std::map<Hash, u32> globals_;
  u32 zero_ = 0;  // An absolute symbol.
  u32 glue_words_ = 0;
};

}  // namespace

PatchObject make_patch_object(const Plan& plan, const Replacement& replacement, Imports& imports, u64 reserved) {
  return PatchObjectMaker(plan, replacement, imports).make(reserved);
}

}  // namespace reweld
