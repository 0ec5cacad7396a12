#include "reweld/verify/audit.h"
#include "tiny_link.h"

using namespace reweld;

namespace {

// A library with one relative dynamic relocation, and then two that name a symbol.
struct AuditedLibrary {
  template <class Record>
  Record& record_at(u64 offset) {
    return *reinterpret_cast<Record*>(&link.image.at(offset));
  }
  Elf64_Shdr& header_of(SectionId id) {
    return record_at<Elf64_Shdr>(record_at<Elf64_Ehdr>(0).e_shoff + link[id].header_index * sizeof(Elf64_Shdr));
  }
  Elf64_Phdr& code_segment() {
    for (u64 at = record_at<Elf64_Ehdr>(0).e_phoff;; at += sizeof(Elf64_Phdr)) {
      if (auto& segment = record_at<Elf64_Phdr>(at); segment.p_flags == (PF_R | PF_X)) return segment;
    }
  }
  Elf64_Rela& relocation(u64 index) {
    return record_at<Elf64_Rela>(raw(link[SectionId::dynamic_relocations].offset) + index * sizeof(Elf64_Rela));
  }

  [[nodiscard]] std::string verdict() const try {
    audit_image(x86_64_arch(), "library", link.image);
    return "sound";
  } catch (const Mismatch& mismatch) {
    return mismatch.explanation;
  }
  void check_unsound(const char* expected) const {
    CHECK_MESSAGE(verdict().find(expected) != std::string::npos, verdict());
  }

  TinyLink link{"-shared -Bsymbolic",
                {{{".text", kCodeFlags, "x", "own"}, {.name = ".bss", .flags = kDataFlags, .type = SHT_NOBITS}},
                 {{".data", kDataFlags, "12345678", "", "own"},
                  {".data", kDataFlags, "12345678", "", "first"},
                  {".data", kDataFlags, "12345678", "", "second"}}}};
};

}  // namespace

TEST_CASE_FIXTURE(AuditedLibrary, "the audit accepts an image as it was linked") { CHECK(verdict() == "sound"); }

TEST_CASE_FIXTURE(AuditedLibrary, "the audit finds sections that overlap") {
  header_of(SectionId::bss).sh_addr = header_of(SectionId::data).sh_addr + 8;
  check_unsound(".bss overlaps the one before it");
}

TEST_CASE_FIXTURE(AuditedLibrary, "the audit finds a misaligned section") {
  header_of(SectionId::data).sh_addralign = kMiB;
  check_unsound(".data is misaligned");
}

TEST_CASE_FIXTURE(AuditedLibrary, "the audit finds a segment with too many or too few permissions") {
  Elf64_Phdr& code = code_segment();
  for (const u32 flags : {PF_R, PF_R | PF_W | PF_X}) {
    code.p_flags = flags;
    check_unsound(".text has other permissions than its segment");
  }
}

TEST_CASE_FIXTURE(AuditedLibrary, "the audit finds a relative relocation behind those that DT_RELACOUNT counts") {
  std::swap(relocation(0), relocation(1));
  check_unsound("begins with fewer relative relocations");
}

TEST_CASE_FIXTURE(AuditedLibrary, "the audit finds a resolver that runs before other relocations") {
  relocation(1).r_info = R_X86_64_IRELATIVE;
  check_unsound("runs a resolver before");
}
