#include "reweld/elf/compression.h"

#include <zlib.h>
#include <zstd.h>

#include "reweld/elf/elf_file.h"
#include "reweld/elf/object_builder.h"

namespace reweld {
namespace {

// The fastest setting of both libraries. Others gain a tenth and take several times as long.
constexpr int kLevel = 1;

// With the three words in front that give the method, and the size and alignment of the original.
std::vector<u8> compressed(Bytes plain, u64 alignment, u32 method, ElfClass elf_class) {
  const u64 word = elf_class.word_size();
  uLongf size = method == ELFCOMPRESS_ZLIB ? compressBound(plain.size()) : ZSTD_compressBound(plain.size());
  std::vector<u8> packed(3 * word + size);
  elf_class.write_word(packed.data(), method);
  elf_class.write_word(&packed[word], plain.size());
  elf_class.write_word(&packed[2 * word], alignment);
  // With room for the worst case, only memory can run out.
  if (method == ELFCOMPRESS_ZLIB) {
    if (compress2(&packed[3 * word], &size, plain.data(), plain.size(), kLevel) != Z_OK) throw std::bad_alloc();
  } else {
    size = ZSTD_compress(&packed[3 * word], size, plain.data(), plain.size(), kLevel);
    if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  }
  packed.resize(3 * word + size);
  packed.shrink_to_fit();
  return packed;
}

}  // namespace

std::vector<u8> compress_sections(Bytes image, const std::function<u32(std::string_view)>& method_for,
                                  const Workers& workers) {
  const ElfFile file("the output", image);
  const ElfClass elf_class = file.elf_class();

  std::vector<SectionHeader> sections(file.sections().begin(), file.sections().end());
  std::vector<std::vector<u8>> packed(sections.size());
  workers.for_each(sections.size(), [&](size_t i) {
    const u32 method = method_for(file.section_name(i));
    if (method == 0 || sections[i].is_allocated() || sections[i].type != SHT_PROGBITS) return;
    packed[i] = compressed(file.stored_bytes(i), sections[i].alignment, method, elf_class);
    if (packed[i].size() >= sections[i].size) return packed[i].clear();
    sections[i].flags |= SHF_COMPRESSED;
    sections[i].alignment = elf_class.word_size();
  });
  return rebuild_unloaded_part(file, image, std::move(sections), packed);
}

}  // namespace reweld
