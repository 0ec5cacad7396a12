// .note.gnu.build-id. A compact output's id comes from its bytes, so that it is the same wherever they are. A padded
// one's comes from the inputs of its links, so that a patch need not read the image.

#include <unistd.h>

#include "sections.h"

namespace reweld {
namespace {

Hash hash_of_image(const Output& output) {
  constexpr u64 kChunk = kMiB;
  const Bytes bytes = output.image.bytes();
  std::vector<Hash> hashes((bytes.size() + kChunk - 1) / kChunk);
  output.program.workers.for_each(hashes.size(), [&](size_t i) {
    hashes[i] = hash_bytes(bytes.subspan(i * kChunk, std::min(kChunk, bytes.size() - i * kChunk)));
  });
  return hash_bytes(bytes_of_all(hashes));
}

void write_build_id(const Output& output) {
  const BuildIdStyle& style = output.program.options.build_id;
  const auto put = [&](Hash digest) {
    output.image.put(output.layout[SectionId::build_id_note].offset, build_id_note(style, digest));
  };
  if (output.layout.kind.padded || style.kind != BuildIdStyle::Kind::digest) return put(output.layout.digest);
  put({});
  put(hash_of_image(output));
}

}  // namespace

std::vector<u8> build_id_note(const BuildIdStyle& style, Hash digest) {
  if (style.kind == BuildIdStyle::Kind::none) return {};
  std::string id = style.fixed_bytes;
  if (style.kind != BuildIdStyle::Kind::fixed) {
    while (id.size() < style.size) id += as_text(bytes_of(combine(digest, id.size())));
    id.resize(style.size);
  }
  return make_note(NT_GNU_BUILD_ID, "GNU", as_bytes(id));
}

Hash with_chance(const BuildIdStyle& style, Hash digest) {
  if (style.kind != BuildIdStyle::Kind::random) return digest;
  return combine(digest, Hash{static_cast<u64>(now_in_nanoseconds()), static_cast<u64>(getpid())});
}

const SyntheticSection kBuildIdNote{
    .id = SectionId::build_id_note,
    .header = {".note.gnu.build-id", SHT_NOTE, SHF_ALLOC, {4}},
    .is_in_objects = true,
    .is_needed = never_when_empty,
    .size = [](const Program& program, const Layout&) { return build_id_note(program.options.build_id, {}).size(); },
    .write = write_build_id,
};

}  // namespace reweld
