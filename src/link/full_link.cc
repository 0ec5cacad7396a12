// Links that start from nothing.
#include "reweld/link/session.h"
#include "reweld/resolve/resolve.h"
#include "reweld/state/publish.h"
#include "reweld/state/records.h"

namespace reweld {
namespace {

struct WholeLink {
  WholeLink(Session& session, Catalog catalog, bool padded)
      : program(session.options(), Inputs(std::move(catalog), {}, session.options()), session.workers, nullptr) {
    // Members of one archive are read by several threads.
    for (const InputFile& file : program.inputs.catalog().files) std::ignore = file.content();
    resolve(program, session.diagnostics, session.trace);
    session.issue_warnings(program);
    placement = place(program, padded, session.trace);
    image = Image::whole(placement.layout.file_size);
    rendering = render(program, placement, image, session.diagnostics, session.trace);
    session.count_inputs(program);
    session.report.bytes_written = image.bytes().size();
  }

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

void link_one_shot(Session& session, Catalog catalog) {
  if (session.options().kind == OutputKind::relocatable) fail("-r is not supported");
  session.report.mode = LinkMode::one_shot;
  auto link = std::make_unique<WholeLink>(session, std::move(catalog), false);
  const auto span = session.trace.span("write output");
  write_output(session.options().output, link->image.bytes(), true,
               [&] { link->program.inputs.catalog().check_unchanged(); });
  session.dispose(std::move(link));
}

void link_fully(Session& session, Catalog catalog, const StateDirectory& directory) {
  session.report.mode = LinkMode::full;
  auto link = std::make_unique<WholeLink>(session, std::move(catalog), true);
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
