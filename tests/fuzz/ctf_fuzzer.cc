#include "reweld/arrange/ctf_merging.h"
#include "target.h"

void reweld::fuzz(Bytes input) {
  const std::optional<std::vector<CtfDictionary>> units = read_ctf("a.o", input);
  if (!units) return;
  const Arrangement asked{.share_only_repeated_types = input.size() % 2 != 0, .keep_variable_types = true};
  touch(as_text(write_ctf(merge_types(*units, asked, Workers(1)), sizeof(u64))));
}
