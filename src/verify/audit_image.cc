#include <algorithm>

#include "reweld/verify/audit.h"

namespace reweld {
namespace {

class ImageAuditor {
 public:
  ImageAuditor(const Arch& arch, const std::string& name, Bytes image)
      : arch_(arch), class_(arch.elf_class), file_(name, image) {
    const FileHeader& header = file_.header();
    const u64 each = class_.program_header_size();
    if (header.program_headers + header.program_header_count * each > image.size())
      unsound("the headers are cut short");
    for (u64 i = 0; i < header.program_header_count; i++)
      segments_.push_back(class_.read_program_header(&image[header.program_headers + i * each]));
    std::ranges::copy_if(segments_, std::back_inserter(loads_), [](auto& segment) { return segment.type == PT_LOAD; });
    for (u32 i = 1; i < file_.sections().size(); i++) {
      const SectionHeader& section = file_.sections()[i];
      // .tbss shares its addresses with what follows it.
      const bool is_pattern = (section.flags & SHF_TLS) != 0 && section.type == SHT_NOBITS;
      if (section.is_allocated() && section.size != 0 && !is_pattern) in_memory_.push_back(i);
      if (section.type == SHT_DYNAMIC) dynamic_ = file_.stored_bytes(i);
      if (section.type == SHT_DYNSYM) symbols_ = file_.stored_bytes(i);
    }
    std::ranges::sort(in_memory_, {}, [&](u32 i) { return u64{file_.sections()[i].address}; });
  }

  void audit() const {
    check_loads();
    check_sections();
    check_relro();
    std::vector<u64> places;
    for (const u32 index : in_memory_) {
      if (file_.sections()[index].holds_relocations()) check_relocations(index, places);
    }
    std::ranges::sort(places);
    if (const auto twice = std::ranges::adjacent_find(places); twice != places.end())
      unsound("two dynamic relocations write to ", hex(*twice));
  }

 private:
  static constexpr u64 kPageSize = 4 * kKiB;

  template <class... Parts>
  [[noreturn]] static void unsound(const Parts&... parts) {
    throw Mismatch{concat("the file is unsound: ", parts...)};
  }

  static bool holds(const ProgramHeader& segment, u64 address, u64 size) {
    return address >= segment.address && address + size <= segment.address + segment.memory_size;
  }

  [[nodiscard]] const ProgramHeader* load_at(u64 address, u64 size) const {
    const auto found = std::ranges::find_if(loads_, [&](auto& load) { return holds(load, address, size); });
    return found == loads_.end() ? nullptr : &*found;
  }

  [[nodiscard]] u64 dynamic_value(i64 tag) const {
    for (u64 at = 0; at + class_.dynamic_entry_size() <= dynamic_.size(); at += class_.dynamic_entry_size()) {
      if (class_.read_word(&dynamic_[at]) == static_cast<u64>(tag))
        return class_.read_word(&dynamic_[at + class_.word_size()]);
    }
    return 0;
  }

  void check_loads() const {
    for (size_t i = 0; i < loads_.size(); i++) {
      const ProgramHeader& load = loads_[i];
      if (load.alignment == 0 || (load.address - load.offset) % load.alignment != 0 ||
          load.file_size > load.memory_size)
        unsound("the segment at ", hex(load.address), " is misaligned or too short");
      if (i == 0) continue;
      const u64 end = loads_[i - 1].address + loads_[i - 1].memory_size;
      const u64 page_size = std::min(kPageSize, load.alignment);
      if (end > load.address || (loads_[i - 1].flags != load.flags && align_up(end, page_size) > load.address))
        unsound("the segment at ", hex(load.address), " overlaps the one before it");
    }
  }

  void check_sections() const {
    u64 end = 0;
    for (const u32 index : in_memory_) {
      const SectionHeader& section = file_.sections()[index];
      const std::string name = concat("section ", file_.section_name(index));
      if (section.address < std::exchange(end, section.address + section.size))
        unsound(name, " overlaps the one before it");
      if (section.address % std::max<u64>(u64{section.alignment}, 1) != 0) unsound(name, " is misaligned");
      const ProgramHeader* load = load_at(section.address, section.size);
      if (load == nullptr) unsound(name, " is in no segment");
      const u64 from_start = section.address - load->address;
      if (section.type == SHT_NOBITS
              ? from_start < load->file_size
              : section.offset != load->offset + from_start || from_start + section.size > load->file_size)
        unsound(name, " does not get its own bytes from its segment");
      if (((section.flags & SHF_WRITE) != 0) != ((load->flags & PF_W) != 0) ||
          ((section.flags & SHF_EXECINSTR) != 0) != ((load->flags & PF_X) != 0))
        unsound(name, " has other permissions than its segment");
    }
  }

  [[nodiscard]] bool is_constant_once_relocated(u32 index) const {
    const SectionHeader& section = file_.sections()[index];
    const std::string_view name = file_.section_name(index);
    return (section.flags & SHF_TLS) != 0 || section.type == SHT_DYNAMIC || section.type == SHT_INIT_ARRAY ||
           section.type == SHT_FINI_ARRAY || section.type == SHT_PREINIT_ARRAY || name == ".data.rel.ro" ||
           name == ".got";
  }

  void check_relro() const {
    const auto relro = std::ranges::find(segments_, u32{PT_GNU_RELRO}, &ProgramHeader::type);
    if (relro == segments_.end()) return;
    const u64 start = relro->address / kPageSize * kPageSize;
    const u64 end = (relro->address + relro->memory_size) / kPageSize * kPageSize;
    for (const u32 index : in_memory_) {
      const SectionHeader& section = file_.sections()[index];
      if ((section.flags & (SHF_WRITE | SHF_EXECINSTR)) != SHF_WRITE) continue;
      const bool is_plt_got = file_.section_name(index) == ".got.plt";
      if (is_plt_got && dynamic_.empty()) continue;  // A static program does not say whether it is bound now.
      const bool is_bound_now = is_plt_got && (dynamic_value(DT_FLAGS) & DF_BIND_NOW) != 0;
      if (is_constant_once_relocated(index) || is_bound_now) {
        if (section.address + section.size > end) unsound("RELRO leaves out section ", file_.section_name(index));
      } else if (section.address < end && section.address + section.size > start) {
        unsound("RELRO covers section ", file_.section_name(index));
      }
    }
  }

  [[nodiscard]] bool runs_resolver(const Relocation& relocation) const {
    if (relocation.type == arch_.dynamic.indirect) return true;
    if (relocation.symbol == 0) return false;
    if ((relocation.symbol + u64{1}) * class_.symbol_size() > symbols_.size())
      unsound("a dynamic relocation has no symbol");
    const ElfSymbol symbol = class_.read_symbol(&symbols_[relocation.symbol * class_.symbol_size()]);
    return symbol.type() == STT_GNU_IFUNC && !symbol.is_undefined();
  }

  void check_relocations(u32 index, std::vector<u64>& places) const {
    const Bytes table = file_.stored_bytes(index);
    const std::string name = concat("section ", file_.section_name(index));
    const bool is_main_table =
        file_.sections()[index].address == dynamic_value(class_.has_addends() ? DT_RELA : DT_REL);
    u64 leading = is_main_table ? dynamic_value(class_.has_addends() ? DT_RELACOUNT : DT_RELCOUNT) : 0;
    bool has_run_resolver = false;
    for (u64 at = 0; at + class_.relocation_size() <= table.size(); at += class_.relocation_size()) {
      const Relocation relocation = class_.read_relocation(&table[at]);
      if (leading != 0 && relocation.type != arch_.dynamic.relative) break;
      leading -= leading != 0 ? 1 : 0;
      if (std::exchange(has_run_resolver, runs_resolver(relocation)) && !has_run_resolver)
        unsound(name, " runs a resolver before it has relocated ", hex(relocation.offset));
      const ProgramHeader* load = load_at(relocation.offset, 1);
      if (load == nullptr || ((load->flags & PF_W) == 0 && (dynamic_value(DT_FLAGS) & DF_TEXTREL) == 0))
        unsound(name, " relocates ", hex(relocation.offset), ", which cannot be written to");
      if (!is_filler(relocation)) places.push_back(relocation.offset);
    }
    if (leading != 0) unsound(name, " begins with fewer relative relocations than .dynamic says");
  }

  [[nodiscard]] bool is_filler(const Relocation& relocation) const {
    return relocation.type == arch_.dynamic.relative && relocation.addend == 0 &&
           std::ranges::any_of(in_memory_, [&](u32 i) {
             return file_.sections()[i].address == relocation.offset && file_.section_name(i) == ".got";
           });
  }

  const Arch& arch_;
  ElfClass class_;
  ElfFile file_;
  std::vector<ProgramHeader> segments_;
  std::vector<ProgramHeader> loads_;
  std::vector<u32> in_memory_;  // Sections, by address.
  Bytes dynamic_;
  Bytes symbols_;
};

}  // namespace

void audit_image(const Arch& arch, const std::string& name, Bytes image) { ImageAuditor(arch, name, image).audit(); }

}  // namespace reweld
