#include "reweld/elf/source_map.h"
#include "target.h"

void reweld::fuzz(Bytes input) {
  const std::unique_ptr<ObjectFile> object = loaded_object(input);
  const SourceMap map(*object);
  for (u32 i = 1; i < object->symbols().size(); i++)
    touch(map.line_at({object->section_of(i), object->symbols()[i].value}));
}
