#include "reweld/render/sites.h"

namespace reweld {

// The thread pointer stands just past the executable's block, on every target so far.
Evaluator::Evaluator(const Program& program, const Layout& layout)
    : program_(program),
      layout_(layout),
      got_(layout[SectionId::got].address),
      got_base_(layout[SectionId::plt_got].address),
      thread_block_(layout.thread_block().offset),
      thread_pointer_(align_up(layout.thread_block().end(), layout.thread_alignment())) {}

u64 Evaluator::evaluate_term(Term term, const Target& target, i64 addend) const {
  switch (term) {
    case Term::address: return target.address + addend;
    case Term::plt: return target.plt + addend;
    case Term::size: return target.size + addend;
    case Term::got_base: return got_base_ + addend;
    case Term::thread_offset: return from(thread_pointer_, target.address) + addend;
    case Term::negated_thread_offset: return -(from(thread_pointer_, target.address) + addend);
    case Term::module_offset: return from(thread_block_, target.address) + addend;
    default: break;
  }
  u64 entry = target.got;
  for_each_got_entry(target.got_entries, [&](Term other) {
    if (other < term) entry += got_word_count(other) * program_.arch.elf_class.word_size();
  });
  return entry + addend;
}

void Evaluator::write_got_entry(Term term, Traits traits, u64 target, u32 dynamic_index, u64 address, u8* entry,
                                u8*& relocations) const {
  const ElfClass elf_class = program_.arch.elf_class;
  const GotEntry words = got_entry(program_, term, traits);
  for (u32 i = 0; i < got_word_count(term); i++) {
    const GotWord& word = words.words[i];
    u64 value = word.value == GotWord::Value::one ? 1 : 0;
    if (word.value == GotWord::Value::address) value = target;
    if (word.value == GotWord::Value::thread_offset) value = from(thread_pointer_, target);
    if (word.value == GotWord::Value::module_offset) value = from(thread_block_, target);
    if (word.negated) value = -value;
    const u64 offset = i * elf_class.word_size();
    elf_class.write_word(entry + offset, value);
    if (word.relocation == 0) continue;
    elf_class.write(relocations, Relocation{address + offset, word.relocation, word.symbolic ? dynamic_index : 0,
                                            static_cast<i64>(value)});
    relocations += elf_class.relocation_size();
  }
}

}  // namespace reweld
