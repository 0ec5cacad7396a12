// Links that start from nothing.

#include <utility>

#include "reweld/arrange/ctf_merging.h"
#include "reweld/elf/compression.h"
#include "reweld/elf/object_builder.h"
#include "reweld/elf/stripping.h"
#include "reweld/link/session.h"
#include "reweld/relocatable/relocatable.h"
#include "reweld/render/flat_binary.h"
#include "reweld/report/explanations.h"
#include "reweld/report/lost_definitions.h"
#include "reweld/report/side_outputs.h"
#include "reweld/state/image_checksum.h"
#include "reweld/state/publish.h"
#include "reweld/state/records.h"
#include "reweld/steps/steps.h"

namespace reweld {
namespace {

struct WholeLink {
  WholeLink(Session& session, Inputs inputs)
      : session(session), program(session.options(), std::move(inputs), session.workers, nullptr) {
    program.near_symbols = session.near_symbols;
    // Members of one archive are read by several threads.
    for (const InputFile& file : program.inputs.catalog().files) std::ignore = file.content();
  }

  void run_in(Mode&& mode) try {
    run_steps(program, placement, mode, session.diagnostics, session.trace);
  } catch (const ErrorsReported&) {
    if (is_announced) throw;
    // They matter most when resolving fails.
    print_traces(program);
    explain_extractions(program);
    throw;
  }

  void announce() {
    if (is_announced) return;
    if (warnings_of_first_try) {
      program.warnings = *warnings_of_first_try;
    } else {
      session.announce(program);
      note_collected_sections(program, session.diagnostics);
      explain_live_symbols(program);
    }
    print_folded_sections(program);
    announced_warnings = program.warnings.size();
    is_announced = true;
  }

  // Those that come of the layout.
  void announce_late_warnings() {
    session.warn(program,
                 std::span(program.warnings).subspan(std::exchange(announced_warnings, program.warnings.size())));
  }

  void describe_layout() const {
    write_link_map(program, placement);
    write_symbol_order(program, placement);
    print_memory_usage(placement.layout);
  }

  Session& session;
  Program program;
  Placement placement;
  Rendering rendering;
  std::optional<Warnings> warnings_of_first_try;  // If there was one, it has said all that comes of resolving.
  bool is_announced = false;
  size_t announced_warnings = 0;
};

class WholeMode : public FreshMode {
 public:
  WholeMode(WholeLink& link, bool padded) : FreshMode(padded), link_(link), session_(link.session) {}

  Layout start(const Program& program) override {
    link_.announce();
    return FreshMode::start(program);
  }

 protected:
  Rendering render_into(MutableBytes bytes, const Render& render, Diagnostics& diagnostics) const {
    Image image = Image::over(bytes);
    Rendering rendering = render({}, {}, image, diagnostics);
    print_relative_relocations(link_.program, link_.placement, bytes);
    return rendering;
  }

  WholeLink& link_;
  Session& session_;
};

void write_without_state(const WholeLink& link, u64 size, const Renderer& fill_file) {
  Session& session = link.session;
  session.report.mode = LinkMode::one_shot;
  session.report.bytes_written = size;
  const auto span = session.trace.span("write output");
  const Renderer fill_and_check = [&](MutableBytes bytes) {
    fill_file(bytes);
    link.program.inputs.catalog().check_unchanged(session.workers);
  };
  write_output(session.options().output, size, !session.options().is_relocatable(), fill_and_check, session.workers);
}

bool compresses(const Options& options) {
  return options.compress_debug_sections != Compression::none || !options.compressed_sections.empty();
}

std::vector<u8> compress_as_asked(Session& session, Bytes file) {
  const auto span = session.trace.span("compress debug sections");
  const auto method_for = [&](std::string_view name) -> u32 {
    Compression asked = name.starts_with(".debug") ? session.options().compress_debug_sections : Compression::none;
    for (const auto& [sections, compression] : session.options().compressed_sections) {
      if (sections.matches(name)) asked = compression;
    }
    return asked == Compression::none ? 0 : (asked == Compression::zlib ? ELFCOMPRESS_ZLIB : kCompressZstd);
  };
  return compress_sections(file, method_for, session.workers);
}

std::vector<u8> with_section_replaced(Bytes image, std::string_view name, const std::vector<u8>& content) {
  const ElfFile file("the output", image);
  std::vector<std::vector<u8>> contents(file.sections().size());
  for (u32 i = 1; i < contents.size(); i++) {
    if (file.section_name(i) == name && !file.sections()[i].is_allocated()) contents[i] = content;
  }
  return rebuild_unloaded_part(file, image, {file.sections().begin(), file.sections().end()}, contents);
}

// For the outputs whose size is known only once they are made.
void write_from_memory(const WholeLink& link, std::vector<u8> file) {
  const Options& options = link.program.options;
  if (compresses(options) && !options.flat_binary) file = compress_as_asked(link.session, file);
  if (!options.section_headers && !options.flat_binary) file = without_section_headers(file);
  if (options.debug_file) {
    const std::vector<u8> debug_file = debug_file_of(file);
    write_file(*options.debug_file, as_text(debug_file));
    file = with_link_to_debug_file(file, file_name_of(*options.debug_file), debug_file);
  }
  write_without_state(link, file.size(), [&](MutableBytes bytes) { copy_bytes(bytes.data(), file); });
}

class OneShotMode final : public WholeMode {
 public:
  explicit OneShotMode(WholeLink& link) : WholeMode(link, false) {}

  void write(Placement& placement, const Render& render) override {
    const Options& options = session_.options();
    const bool has_types = !options.is_relocatable() && placement.layout.find(kCtfSection) != SectionId::none;
    const std::vector<u8> types = has_types ? merged_ctf(link_.program, link_.program.warnings) : std::vector<u8>();
    link_.announce_late_warnings();
    link_.describe_layout();  // Before rendering, so that there is a map to explain an overflow.
    if (options.is_relocatable())
      return write_from_memory(link_, write_object(link_.program, placement, session_.diagnostics));
    const Renderer fill_file = [&](MutableBytes bytes) { render_into(bytes, render, session_.diagnostics); };
    if (!options.flat_binary && !options.emit_relocations && !compresses(options) && options.section_headers &&
        !options.debug_file && types.empty())
      return write_without_state(link_, placement.layout.file_size, fill_file);
    std::vector<u8> file(placement.layout.file_size);
    fill_file(file);
    if (options.emit_relocations) file = emit_relocations(link_.program, placement, file);
    if (!types.empty() && !options.flat_binary) file = with_section_replaced(file, kCtfSection, types);
    write_from_memory(link_, options.flat_binary ? flatten(placement.layout, file) : std::move(file));
  }
};

void hash_pools(Layout& layout, Bytes image) {
  for (Pool& pool : layout.pools)
    pool.content = hash_bytes(image.subspan(raw(layout[pool.section].offset + pool.extent.offset), pool.extent.size));
}

// Reserves included, so that it holds until the next full link.
u64 loaded_size_of(const Layout& layout) {
  u64 size = 0;
  for (const OutputSection& section : layout.sections) {
    if (section.present && section.is_allocated() && section.is_in_file())
      size = std::max(size, raw(section.offset + section.capacity));
  }
  return size;
}

class PaddedMode final : public WholeMode {
 public:
  PaddedMode(WholeLink& link, const StateDirectory& directory) : WholeMode(link, true), directory_(directory) {}

  void write(Placement& placement, const Render& render) override {
    const Program& program = link_.program;
    link_.announce_late_warnings();
    session_.report.mode = LinkMode::full;
    session_.report.bytes_written = placement.layout.file_size;
    const NewState state({directory_, session_.options().output, session_.output_time});
    ImageChecksum checksum;
    {
      Database database(state.database_path(), record_form_for(session_.report.bytes_loaded, program.symbols.size()));
      const auto write_image = [&] {
        const auto span = session_.trace.span("write output");
        const auto fill_file = [&](MutableBytes bytes) {
          Diagnostics unused;
          link_.rendering = render_into(bytes, render, unused);
          hash_pools(placement.layout, bytes);
          checksum = ImageChecksum(bytes, loaded_size_of(placement.layout), session_.workers);
        };
        state.make_image(placement.layout.file_size, fill_file, session_.workers);
      };
      const auto write_decisions = [&] {
        const auto span = session_.trace.span("write database");
        save_decisions(database, program, placement, program.symbols.extent());
      };
      session_.workers.side_by_side({write_image, write_decisions});
      const auto span = session_.trace.span("finish database");
      save_rendering(database, program, placement, link_.rendering);
      database.commit();
    }
    link_.describe_layout();
    program.inputs.catalog().check_unchanged(session_.workers);
    session_.note_unsaved_state(state.publish(checksum).why_unsaved);
  }

 private:
  const StateDirectory& directory_;
};

}  // namespace

void link_one_shot(Session& session, Inputs inputs) {
  auto link = std::make_unique<WholeLink>(session, std::move(inputs));
  link->run_in(OneShotMode(*link));
  session.dispose(std::move(link));
}

void link_fully(Session& session, Catalog catalog, const StateDirectory& directory) {
  auto link = std::make_unique<WholeLink>(session, Inputs(std::move(catalog), {}, session.options()));
  link->program.keeps_state = true;
  link->program.explain_loss = [&](SymbolId id) { return explain_lost_definition(directory, link->program, id); };
  // It starts from nothing, since only then are sections folded. If neither the padding nor the state was to blame, it
  // meets the error too, and words it.
  const auto link_again_without_state = [&](std::string reason) {
    session.report.reason = std::move(reason);
    Warnings given = std::move(link->program.warnings);
    link = std::make_unique<WholeLink>(session, Inputs(link->program.inputs.release_catalog(), {}, session.options()));
    link->warnings_of_first_try = std::move(given);
    link->run_in(OneShotMode(*link));
  };
  try {
    link->run_in(PaddedMode(*link, directory));
  } catch (const ErrorsReported&) {
    if (!link->is_announced) throw;
    link_again_without_state("padding would put a symbol out of a reference's reach");
  } catch (const Error& error) {
    if (!link->is_announced) throw;
    link_again_without_state(concat("the state cannot be written: ", error.what()));
  }
  session.dispose(std::move(link));
}

}  // namespace reweld
