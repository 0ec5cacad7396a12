#include "reweld/render/sites.h"

namespace reweld {

Evaluator::Evaluator(const Program& program, const Layout& layout)
    : program_(program),
      layout_(layout),
      got_(layout[SectionId::got].address),
      got_base_(layout[got_base_section(program.arch)].address),
      thread_block_(layout.thread_block().start),
      thread_pointer_(program.arch.thread_pointer(layout.thread_block(), layout.thread_alignment())) {}

u64 Evaluator::evaluate_term(Term term, const Target& target, i64 addend) const {
  switch (term) {
    case Term::address: return raw(target.address) + addend;
    case Term::plt: return raw(target.plt) + addend;
    case Term::size: return target.size + addend;
    case Term::got_base: return raw(got_base_) + addend;
    case Term::thread_offset: return from(thread_pointer_, target.address) + addend;
    case Term::negated_thread_offset: return addend - from(thread_pointer_, target.address);
    case Term::module_offset: return from(thread_block_, target.address) + addend;
    default: break;
  }
  Address entry = target.got;
  for_each_got_entry(target.got_entries, [&](Term other) {
    if (other < term) entry += got_word_count(other) * program_.arch.elf_class.word_size();
  });
  return raw(entry) + addend;
}

void Evaluator::write_got_entry(Term term, Traits traits, Address target, u32 dynamic_index, Address address, u8* entry,
                                u8*& relocations) const {
  const ElfClass elf_class = program_.arch.elf_class;
  const GotEntry words = got_entry(program_, term, traits);
  for (u32 i = 0; i < got_word_count(term); i++) {
    const GotWord& word = words.words[i];
    u64 value = word.value == GotWord::Value::one ? 1 : 0;
    if (word.value == GotWord::Value::address) value = raw(target);
    if (word.value == GotWord::Value::thread_offset) value = from(thread_pointer_, target);
    if (word.value == GotWord::Value::module_offset) value = from(thread_block_, target);
    if (word.negated) value = -value;
    const u64 offset = i * elf_class.word_size();
    elf_class.write_word(entry + offset, word.relocation == 0 || stores_addend(true) ? value : 0);
    if (word.relocation == 0) continue;
    elf_class.write(relocations, Relocation{raw(address + offset), word.relocation, word.symbolic ? dynamic_index : 0,
                                            static_cast<i64>(value)});
    relocations += elf_class.relocation_size();
  }
}

}  // namespace reweld
