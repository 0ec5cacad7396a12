#include "reweld/elf/archive.h"
#include "target.h"

void reweld::fuzz(Bytes input) {
  for (const ArchiveMember& member : read_archive("input", input)) {
    touch(member.name);
    if (format_of(input) != FileFormat::thin_archive) touch({as_text(input).data() + member.offset, member.size});
  }
}
