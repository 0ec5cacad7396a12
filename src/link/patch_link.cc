// Links that start from the previous one.
#include "reweld/link/session.h"
#include "reweld/patch/patch.h"
#include "reweld/resolve/resolve.h"
#include "reweld/state/publish.h"

namespace reweld {
namespace {

// Symbols are never removed from the database, and their lists of xrefs leave their old places behind.
bool is_mostly_garbage(const SymbolTable::Extent& now, const SymbolTable::Extent& after_full_link) {
  constexpr u64 kAllowance = 250'000;
  return now.symbols > 3 * after_full_link.symbols + kAllowance || now.xrefs > 4 * (after_full_link.xrefs + kAllowance);
}

u64 changed_bytes_of(const Inputs& inputs) {
  u64 changed = 0;
  for (const InputId id : inputs.fresh()) changed += inputs[id].loaded ? inputs[id].size : 0;
  return changed;
}

u64 loaded_bytes_of(const Inputs& inputs) {
  u64 loaded = 0;
  for (const Input& input : inputs.rows()) loaded += input.loaded ? input.size : 0;
  return loaded;
}

// Threads need all pages of the symbol tables, which costs about as much as linking a twentieth of the program.
Breadth breadth_of(const Inputs& inputs) {
  const u64 changed = changed_bytes_of(inputs);
  return inputs.fresh().size() > 1 && changed > std::max(4 * kMiB, loaded_bytes_of(inputs) / 20) ? Breadth::wide
                                                                                                 : Breadth::narrow;
}

class PatchLink final : public PatchMode {
 public:
  PatchLink(Session& session, Inputs inputs, Breadth breadth, ProgramRecord record, const Destination& destination,
            const Seal& seal, Database& database)
      : PatchMode(database, breadth),
        session_(session),
        destination_(destination),
        seal_(seal),
        database_(database),
        record_(std::move(record)),
        // A narrow patch reads the stored tables a page at a time.
        program_(session.options(), std::move(inputs), session.workers.only_if(breadth == Breadth::wide), &database) {
    program_.symbols.attach(database, record_.symbols);
    program_.warnings = std::move(record_.warnings);
    program_.near_symbols = record_.near_symbols;
  }

  void run() {
    const Inputs& inputs = program_.inputs;
    const bool same_exports = record_.exports_fingerprint == session_.options().exports_fingerprint;
    list_changes();
    if (inputs.fresh().empty() && inputs.removed().empty() && same_exports && !warnings_may_change()) {
      save_inputs(database_, program_, record_.symbols_after_full_link);
      return publish(LinkMode::unchanged, seal_.images[seal_.current].size);
    }
    if (program_.is_dynamic != record_.is_dynamic) give_up("the output changes between static and dynamic");
    if (is_mostly_garbage(record_.symbols, record_.symbols_after_full_link))
      give_up("most of the recorded symbols are out of use");
    if (&program_.workers == &session_.workers) program_.symbols.share_among(program_.workers);
    if (!same_exports) reconsider_exports(program_);
    Diagnostics unused;
    run_steps(program_, placement_, *this, unused, session_.trace);
  }

  Catalog release_catalog() { return program_.inputs.release_catalog(); }

 private:
  // Groups and repeated archives matter only to --warn-backrefs, and file names only to the text of some warnings.
  [[nodiscard]] bool warnings_may_change() const {
    const auto may_name_files = [](const Warning& warning) { return warning.input <= InputId::linker; };
    return program_.options.warn_backrefs || std::ranges::any_of(program_.warnings, may_name_files);
  }

  void list_changes() {
    const Inputs& inputs = program_.inputs;
    for (const InputId id : inputs.fresh()) session_.report.changed.push_back(inputs.name_of(id));
    // More of a patch is serial than of a full link, and it holds all that it writes in memory.
    if (changed_bytes_of(inputs) > std::max(256 * kMiB, loaded_bytes_of(inputs) / 4 * 3))
      give_up("over three quarters of the input changed, so a full link is cheaper");
  }

  LastLink last_link() override {
    if (!old_image_) old_image_.emplace(destination_.directory.path_of(kImageFileNames[seal_.current]));
    return {&database_, old_image_->bytes()};
  }

  void write(Placement& placement, const Render& render) override {
    // Only members or libraries that are not loaded changed. One that only another library needs can still cause an
    // export.
    const bool is_same = placement.layout.inputs_digest == old_layout().inputs_digest &&
                         program_.rendered().size() == 1 && !placement.has_new_dynamic_symbols;
    if (is_same) placement.layout.digest = old_layout().digest;
    Diagnostics unused;
    const Rendering rendering = render(old_layout(), last_link().image, image_, unused);
    old_image_.reset();  // While it is mapped, the image counts as in use.
    session_.trace.step("write database", [&] {
      save_decisions(database_, program_, placement, record_.symbols_after_full_link);
      save_rendering(database_, program_, placement, rendering);
    });
    if (is_same) image_ = Image::staged();
    publish(is_same ? LinkMode::unchanged : LinkMode::patched, placement.layout.file_size);
  }

  void publish(LinkMode mode, u64 file_size) {
    const auto span = session_.trace.span("publish");
    session_.announce(program_);
    program_.inputs.catalog().check_unchanged(program_.workers);
    session_.report.mode = mode;
    try {
      const Published published = replace_output(mode, file_size);
      session_.report.bytes_written = published.bytes_written;
      session_.note_unsaved_state(published.why_unsaved);
    } catch (const Error& error) {
      throw UnusableState(concat("the patch cannot be written: ", error.what()));
    }
  }

  Published replace_output(LinkMode mode, u64 file_size) {
    Destination destination = destination_;
    if (mode == LinkMode::unchanged && is_current_image(destination.output, seal_)) {
      if (session_.invocation.is_for_watcher()) destination.time = seal_.images[seal_.current].modified;
      if (session_.invocation.is_for_watcher() || looks_new(destination.output))
        return refresh_output(destination, seal_, database_);
    }
    return publish_patch(destination, seal_, image_, file_size, database_, session_.workers);
  }

  Session& session_;
  Destination destination_;
  const Seal& seal_;
  Database& database_;
  ProgramRecord record_;
  Program program_;

  Placement placement_;
  std::optional<MappedFile> old_image_;
  Image image_ = Image::staged();
};

}  // namespace

void link_by_patching(Session& session, Catalog& catalog, const StateDirectory& directory, const Seal& seal,
                      Database& database, ProgramRecord record) {
  if (record.fingerprint != session.options().fingerprint || record.machine != catalog.arch->elf_machine)
    give_up("the options changed");
  Inputs inputs(std::move(catalog), std::move(record.inputs), session.options(), session.workers);
  const Breadth breadth = breadth_of(inputs);
  auto link = std::make_unique<PatchLink>(session, std::move(inputs), breadth, std::move(record),
                                          Destination{directory, session.options().output, session.output_time}, seal,
                                          database);
  try {
    link->run();
  } catch (const GiveUp&) {
    catalog = link->release_catalog();
    throw;
  }
  session.dispose(std::move(link));
}

}  // namespace reweld
