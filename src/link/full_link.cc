// Links that start from nothing.
#include "reweld/elf/compression.h"
#include "reweld/link/session.h"
#include "reweld/render/flat_binary.h"
#include "reweld/render/relocatable.h"
#include "reweld/report/lost_definitions.h"
#include "reweld/report/side_outputs.h"
#include "reweld/state/image_checksum.h"
#include "reweld/state/publish.h"
#include "reweld/state/records.h"
#include "reweld/steps/resolve.h"

namespace reweld {
namespace {

struct WholeLink {
  WholeLink(Session& session, Inputs inputs)
      : session(session), program(session.options(), std::move(inputs), session.workers, nullptr) {
    // Members of one archive are read by several threads.
    for (const InputFile& file : program.inputs.catalog().files) std::ignore = file.content();
  }

  void resolve_program() {
    resolve_with([&] { resolve(program, session.diagnostics, session.trace); });
    note_collected_sections(program, session.diagnostics);
  }

  // Returns the file's size.
  u64 lay_out_compactly() {
    placement = place(program, false, session.trace);
    describe_layout();  // Before rendering, so that there is a map to explain an overflow.
    return placement.layout.file_size;
  }

  void describe_layout() const {
    write_link_map(program, &placement);
    print_memory_usage(placement.layout);
  }

  void render_into(MutableBytes bytes, Diagnostics& diagnostics) {
    Image image = Image::over(bytes);
    rendering = render(program, placement, image, diagnostics, session.trace);
  }

  std::vector<u8> make_object() {
    std::vector<u8> object;
    resolve_with([&] { object = make_relocatable(program, session.diagnostics, session.trace); });
    write_link_map(program, nullptr);
    return object;
  }

  template <class Step>
  void resolve_with(Step step) {
    try {
      step();
    } catch (const ErrorsReported&) {
      print_traces(program);
      throw;
    }
    session.announce(program);
    session.count_inputs(program);
  }

  Session& session;
  Program program;
  Placement placement;
  Rendering rendering;
};

void hash_pools(Layout& layout, Bytes image) {
  for (Pool& pool : layout.pools)
    pool.content = hash_bytes(image.subspan(layout[pool.section].offset + pool.extent.offset, pool.extent.size));
}

// Reserves included, so that it holds until the next full link.
u64 loaded_size_of(const Layout& layout) {
  u64 size = 0;
  for (const OutputSection& section : layout.sections) {
    if (section.present && section.is_allocated() && section.is_in_file())
      size = std::max(size, section.offset + section.capacity);
  }
  return size;
}

// For the outputs whose size is known only once they are made.
std::vector<u8> make_in_memory(WholeLink& link) {
  const Options& options = link.program.options;
  std::vector<u8> file;
  if (options.kind == OutputKind::relocatable) {
    file = link.make_object();
  } else {
    file.resize(link.lay_out_compactly());
    link.render_into(file, link.session.diagnostics);
    if (options.flat_binary) return flatten(link.placement.layout, file);
  }
  if (options.compress_debug_sections == Compression::none) return file;
  const auto span = link.session.trace.span("compress debug sections");
  const u32 method = options.compress_debug_sections == Compression::zlib ? ELFCOMPRESS_ZLIB : kCompressZstd;
  return compress_debug_sections(file, method, link.session.workers);
}

void write_compact_output(WholeLink& link) {
  Session& session = link.session;
  const Options& options = session.options();
  const bool is_object = options.kind == OutputKind::relocatable;
  session.report.mode = LinkMode::one_shot;
  const bool is_direct = !is_object && !options.flat_binary && options.compress_debug_sections == Compression::none;
  const std::vector<u8> file = is_direct ? std::vector<u8>{} : make_in_memory(link);
  session.report.bytes_written = is_direct ? link.lay_out_compactly() : file.size();
  const Renderer fill_file = [&](MutableBytes bytes) {
    is_direct ? link.render_into(bytes, session.diagnostics) : copy_bytes(bytes.data(), file);
    link.program.inputs.catalog().check_unchanged();
  };
  const auto span = session.trace.span("write output");
  write_output(options.output, session.report.bytes_written, !is_object, fill_file, session.workers);
}

void write_padded_output(WholeLink& link, const StateDirectory& directory) {
  Session& session = link.session;
  session.report.mode = LinkMode::full;
  link.placement = place(link.program, true, session.trace);
  session.report.bytes_written = link.placement.layout.file_size;

  const NewState state({directory, session.options().output, session.output_time});
  ImageChecksum checksum;
  {
    Database database(state.database_path(), record_form_for(session.report.bytes_loaded, link.program.symbols.size()));
    const auto write_image = [&] {
      const auto span = session.trace.span("write output");
      state.make_image(session.report.bytes_written, [&](MutableBytes bytes) {
        Diagnostics unused;
        link.render_into(bytes, unused);
        hash_pools(link.placement.layout, bytes);
        checksum = ImageChecksum(bytes, loaded_size_of(link.placement.layout), session.workers);
      });
    };
    const auto write_decisions = [&] {
      const auto span = session.trace.span("write database");
      save_decisions(database, link.program, link.placement, link.program.symbols.extent());
    };
    session.workers.side_by_side({write_image, write_decisions});
    const auto span = session.trace.span("finish database");
    save_rendering(database, link.program, link.placement, link.rendering);
    database.commit();
  }
  link.describe_layout();
  link.program.inputs.catalog().check_unchanged();
  session.note_unsaved_state(state.publish(checksum).why_unsaved);
}

}  // namespace

void link_one_shot(Session& session, Inputs inputs) {
  auto link = std::make_unique<WholeLink>(session, std::move(inputs));
  if (session.options().kind != OutputKind::relocatable) link->resolve_program();
  write_compact_output(*link);
  session.dispose(std::move(link));
}

void link_fully(Session& session, Catalog catalog, const StateDirectory& directory) {
  auto link = std::make_unique<WholeLink>(session, Inputs(std::move(catalog), {}, session.options()));
  link->program.keeps_state = true;
  link->program.explain_loss = [&](SymbolId id) { return explain_lost_definition(directory, link->program, id); };
  link->resolve_program();
  // If neither the padding nor the state was to blame, the compact link meets the error too, and words it.
  try {
    write_padded_output(*link, directory);
  } catch (const ErrorsReported&) {
    session.report.reason = "padding would put a symbol out of a reference's reach";
    write_compact_output(*link);
  } catch (const Error& error) {
    session.report.reason = concat("the state cannot be written: ", error.what());
    write_compact_output(*link);
  }
  session.dispose(std::move(link));
}

}  // namespace reweld
