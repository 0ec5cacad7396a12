#include "reweld/elf/temporal_profile.h"
#include "target.h"

void reweld::fuzz(Bytes input) {
  for (const std::string& name : functions_by_first_call("profile", input)) touch(name);
}
