#include "reweld/elf/dependent_libraries.h"
#include "target.h"

void reweld::fuzz(Bytes input) {
  if (!names_dependent_libraries(input)) return;
  for (const std::string& name : read_dependent_libraries("input", input)) {
    if (name.empty() || name.find('\0') != std::string::npos) std::abort();
  }
}
