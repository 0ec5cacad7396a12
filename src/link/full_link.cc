// Links that start from nothing.
#include "reweld/elf/compression.h"
#include "reweld/link/lost_definitions.h"
#include "reweld/link/session.h"
#include "reweld/link/side_outputs.h"
#include "reweld/render/relocatable.h"
#include "reweld/resolve/resolve.h"
#include "reweld/state/publish.h"
#include "reweld/state/records.h"

namespace reweld {
namespace {

struct WholeLink {
  WholeLink(Session& session, Inputs inputs)
      : session(session), program(session.options(), std::move(inputs), session.workers, nullptr) {
    // Members of one archive are read by several threads.
    for (const InputFile& file : program.inputs.catalog().files) std::ignore = file.content();
  }

  void make_image(bool padded) {
    resolve_with([&] { resolve(program, session.diagnostics, session.trace); });
    note_collected_sections(program, session.diagnostics);
    placement = place(program, padded, session.trace);
    // Before rendering, so that there is a map to explain an overflow.
    write_link_map(program, &placement);
    image = Image::whole(placement.layout.file_size);
    rendering = render(program, placement, image, session.diagnostics, session.trace);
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
  Image image;
  Rendering rendering;
};

void save_state(WholeLink& link, const std::string& path) {
  Layout& layout = link.placement.layout;
  for (Pool& pool : layout.pools) {
    pool.content =
        hash_bytes(link.image.bytes().subspan(layout[pool.section].offset + pool.extent.offset, pool.extent.size));
  }
  Database database(path);
  save_link(database, link.program, link.placement, link.rendering, link.program.symbols.extent());
  database.commit();
}

}  // namespace

void link_one_shot(Session& session, Inputs inputs) {
  const Options& options = session.options();
  const bool is_object = options.kind == OutputKind::relocatable;
  session.report.mode = LinkMode::one_shot;
  auto link = std::make_unique<WholeLink>(session, std::move(inputs));
  std::vector<u8> file;
  is_object ? static_cast<void>(file = link->make_object()) : link->make_image(false);
  Bytes bytes = is_object ? Bytes(file) : link->image.bytes();
  if (options.compress_debug_sections != Compression::none) {
    const auto span = session.trace.span("compress debug sections");
    const u32 method = options.compress_debug_sections == Compression::zlib ? ELFCOMPRESS_ZLIB : kCompressZstd;
    bytes = file = compress_debug_sections(bytes, method, session.workers);
  }
  const auto span = session.trace.span("write output");
  write_output(options.output, bytes, !is_object, [&] { link->program.inputs.catalog().check_unchanged(); });
  session.report.bytes_written = bytes.size();
  session.dispose(std::move(link));
}

void link_fully(Session& session, Catalog catalog, const StateDirectory& directory) {
  session.report.mode = LinkMode::full;
  auto link = std::make_unique<WholeLink>(session, Inputs(std::move(catalog), {}, session.options()));
  link->program.explain_loss = [&](SymbolId id) { return explain_lost_definition(directory, link->program, id); };
  link->make_image(true);
  session.report.bytes_written = link->image.bytes().size();
  const NewState state(directory);
  session.workers.for_each(2, [&](size_t task) {
    const auto span = session.trace.span(task == 0 ? "write output" : "write database");
    task == 0 ? state.write_image(link->image.bytes()) : save_state(*link, state.database_path());
  });
  link->program.inputs.catalog().check_unchanged();
  if (!state.publish({directory, session.options().output, session.output_time})) {
    session.report.mode = LinkMode::one_shot;
    session.report.reason = "the file system has no hard links, so it cannot hold state";
  }
  session.dispose(std::move(link));
}

}  // namespace reweld
