#pragma once

#include "memory_store.h"
#include "parsing.h"
#include "reweld/elf/object_builder.h"
#include "reweld/patch/patch.h"

// Links of tiny x86-64 objects through `run_steps`, with the image and the state in memory.
namespace reweld {

inline constexpr u64 kCodeFlags = SHF_ALLOC | SHF_EXECINSTR;
inline constexpr u64 kDataFlags = SHF_ALLOC | SHF_WRITE;

struct TinySection {
  std::string name;
  u64 flags = 0;
  std::string content = "12345678";
  std::string symbol;  // A global one at its start.
  std::string target;  // A symbol whose address its first word holds.
  u32 type = SHT_PROGBITS;
  u64 alignment = 1;
};
using TinyObject = std::vector<TinySection>;

inline std::vector<u8> assemble(const TinyObject& sections) {
  ObjectBuilder builder(ElfClass(true), EM_X86_64);
  for (const TinySection& part : sections) {
    const u64 size = part.content.size();
    const u32 index = builder.add_section(
        part.name, {.type = part.type, .flags = part.flags, .size = size, .alignment = part.alignment});
    if (part.type != SHT_NOBITS) builder[index].content.assign(part.content.begin(), part.content.end());
    const u8 info = symbol_info(STB_GLOBAL, (part.flags & SHF_TLS) != 0 ? STT_TLS : STT_OBJECT);
    if (!part.symbol.empty()) builder.add_symbol(part.symbol, {.info = info, .size = size}, index);
    if (!part.target.empty())
      builder[index].relocations = {{0, R_X86_64_64, builder.add_symbol(part.target, {.info = info})}};
  }
  builder.add_stack_note(false);
  return std::move(builder).finish();
}

class TinyLink {
 public:
  // A compact link.
  TinyLink(std::string_view arguments, const std::vector<TinyObject>& objects, std::string_view script = "") {
    if (!script.empty()) write_file(scratch_ / "script", script);
    read_inputs(concat(arguments, script.empty() ? "" : " -T" + scratch_ / "script"), objects, nullptr);
    run<FreshMode>({}, false);
  }
  // A padded static link, or a patch of one.
  explicit TinyLink(const std::vector<TinyObject>& objects, const TinyLink* before = nullptr) {
    read_inputs("-static", objects, before);
    if (before == nullptr) {
      run<FreshMode>({}, true);
    } else {
      image = before->image;
      store_ = before->store_;
      run<PatchOf>(before->layout(), *before);
    }
  }

  [[nodiscard]] const Layout& layout() const { return placement.layout; }
  const OutputSection& operator[](SectionId id) const { return layout()[id]; }
  const OutputSection& operator[](std::string_view orphan) const { return layout()[layout().find(orphan)]; }
  [[nodiscard]] SymbolId symbol(std::string_view name) const { return program->symbols.find(name).value(); }
  [[nodiscard]] u64 address_of(std::string_view name) const { return raw(layout()[symbol(name)].address); }
  [[nodiscard]] Bytes bytes_in(const OutputSection& section) const {
    return Bytes(image).subspan(raw(section.offset), section.size);
  }
  [[nodiscard]] std::string text_in(const OutputSection& section) const {
    return std::string(as_text(bytes_in(section)));
  }

 private:
  struct PatchOf : PatchMode {
    explicit PatchOf(const TinyLink& link) : PatchMode(link.store_, Breadth::narrow), last{&link.store_, link.image} {}
    LastLink last_link() override { return last; }
    LastLink last;
  };

  template <class BaseMode>
  struct Writing final : BaseMode {
    using BaseMode::BaseMode;
    void write(Placement& /*placement*/, const Render& render) override { use(render); }
    std::function<void(const Render&)> use;
  };

  void read_inputs(std::string line, const std::vector<TinyObject>& objects, const TinyLink* before) {
    for (size_t i = 0; i < objects.size(); i++) {
      write_file(scratch_ / concat(i, ".o"), as_text(assemble(objects[i])));
      line += concat(' ', scratch_ / concat(i, ".o"));
    }
    options_ = parse(line);
    const ProgramRecord record = before != nullptr ? load_program(before->store_) : ProgramRecord{};
    program.emplace(options_, Inputs(find_inputs(options_, {.hash_contents = true}, workers_), record.inputs, options_),
                    workers_, before != nullptr ? &before->store_ : nullptr);
    program->keeps_state = true;
    if (before != nullptr) program->symbols.attach(before->store_, record.symbols);
  }

  template <class BaseMode>
  void run(const Layout& old_layout, const auto& mode_argument) {
    Diagnostics diagnostics;
    TimeTrace trace;
    Writing<BaseMode> mode(mode_argument);
    mode.use = [&](const Render& render) {
      const std::vector<u8> old_image = image;
      image.resize(layout().file_size);
      Image target = old_image.empty() ? Image::over(image) : Image::staged();
      const Rendering rendering = render(old_layout, old_image, target, diagnostics);
      for (const auto& [offset, bytes] : target.writes()) copy_bytes(&image.at(offset), bytes);
      save_decisions(store_, *program, placement, program->symbols.extent());
      save_rendering(store_, *program, placement, rendering);
    };
    run_steps(*program, placement, mode, diagnostics, trace);
  }

  ScratchDirectory scratch_;
  Workers workers_{1};
  Options options_;
  MemoryStore store_;

 public:
  std::optional<Program> program;
  Placement placement;
  std::vector<u8> image;
};

}  // namespace reweld
