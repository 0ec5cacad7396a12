// Turns the command line into a catalog: searches for libraries, and follows scripts, thin archives and DT_NEEDED.
#include "reweld/inputs/catalog.h"

#include <algorithm>
#include <map>
#include <set>

#include "examiner.h"
#include "library_path.h"
#include "reweld/base/text.h"
#include "reweld/elf/archive.h"
#include "reweld/elf/dependent_libraries.h"
#include "reweld/elf/raw_binary.h"
#include "reweld/elf/symbols_only.h"
#include "reweld/options/command_line.h"
#include "reweld/options/error_script.h"
#include "reweld/options/input_paths.h"
#include "search_index.h"

namespace reweld {
namespace {

constexpr unsigned kMaxNesting = 32;
constexpr size_t kMaxListings = 100'000;
constexpr u64 kParallelThreshold = 2 * kMiB;

bool is_text(Bytes content) {
  return as_text(content.first(std::min<size_t>(content.size(), 256))).find('\0') == std::string_view::npos;
}

// For those of `chosen` that have no record from an earlier link.
void list_dependent_libraries(std::span<InputFile> files, std::span<const u32> chosen, const Workers& workers) {
  struct Object {
    InputFile* file;
    u32 member;
    bool names_any = false;

    [[nodiscard]] Bytes content() const {
      return file->content().subspan(file->members[member].offset, file->members[member].size);
    }
  };
  std::vector<Object> objects;
  u64 bytes = 0;
  for (const u32 index : chosen) {
    InputFile& file = files[index];
    if (!file.mapping || file.library) continue;
    for (u32 member = 0; member < file.members.size(); member++) objects.push_back({&file, member});
    bytes += file.stamp.size;
  }
  workers.only_if(bytes >= kParallelThreshold).for_each(objects.size(), [&](size_t i) {
    objects[i].names_any = names_dependent_libraries(objects[i].content());
  });
  for (const Object& object : objects) {
    if (!object.names_any) continue;
    InputFile& file = *object.file;
    for (std::string& name : read_dependent_libraries(file.name_of(file.members[object.member]), object.content()))
      file.dependent_libraries.push_back({object.member, std::move(name)});
  }
}

class Finder {
 public:
  Finder(Options& options, CatalogRequest request)
      : options_(options), hashes_contents_(request.hash_contents), examiner_(std::move(request)) {
    catalog_.arch = options.arch;
  }

  Catalog find(const Workers& workers) {
    add_all(options_.inputs, workers);
    if (catalog_.arch == nullptr) catalog_.arch = all_archs().front();
    if (!options_.page_size_from_option) options_.page_size = catalog_.arch->page_size;
    if (!options_.is_relocatable()) add_dependent_libraries(workers);
    add_needed_libraries(true);
    if (options_.unresolved_in_libraries != Reaction::ignore) add_needed_libraries(false);
    for (const auto& [index, name] : to_wrap_) wrap(catalog_.files[index], name);
    if (hashes_contents_) hash_new_members(workers);
    if (has_superseded_) std::erase_if(catalog_.files, std::mem_fn(&InputFile::is_superseded));
    return std::move(catalog_);
  }

 private:
  [[nodiscard]] std::string actual(std::string_view path) const { return actual_path(options_, path, arguments_done_); }

  // A plain file that was looked at before its turn. Any other argument has neither.
  struct Preview {
    u32 record = kNotRecorded;
    std::unique_ptr<InputFile> opened;
  };

  // Files are added in order, while other threads look at the next ones.
  void add_all(std::span<const InputArgument> arguments, const Workers& workers) {
    constexpr size_t kBatch = 1024;
    constexpr size_t kRun = 16;
    const auto preview_from = [&](size_t first) {
      std::vector<Preview> batch(std::min(kBatch, arguments.size() - first));
      if (arguments.size() < kManyInputs) return batch;
      workers.for_each_in_batches<kRun>(batch.size(), [&](size_t i) {
        batch[i] = preview(arguments[first + i], first + i, i % kRun == 0 ? kNotRecorded : batch[i - 1].record);
      });
      return batch;
    };
    catalog_.files.reserve(arguments.size() + kManyInputs);
    std::vector<Preview> next = preview_from(0);
    for (size_t first = kBatch; first < arguments.size(); first += kBatch) {
      const std::vector<Preview> batch = std::exchange(next, {});
      workers.side_by_side({[&] { add_batch(arguments, batch); }, [&] { next = preview_from(first); }});
    }
    add_batch(arguments, next);
  }

  void add_batch(std::span<const InputArgument> arguments, std::span<const Preview> batch) {
    for (const Preview& seen : batch) {
      const InputArgument& argument = arguments[arguments_done_];
      if (seen.opened || seen.record != kNotRecorded) {
        count_position(argument);
        add_file(seen.opened ? std::move(*seen.opened) : examiner_.recall(actual(argument.name), seen.record), argument,
                 0);
      } else {
        add(argument, 0);
      }
      arguments_done_++;
    }
  }

  // What is wrong with a file is found again when its turn comes.
  [[nodiscard]] Preview preview(const InputArgument& argument, size_t number, u32 previous_record) const try {
    if (argument.kind != InputArgument::Kind::file || argument.binary || argument.symbols_only) return {};
    std::string path = actual_path(options_, argument.name, number);
    const std::optional<FileStatus> status = status_of(path);
    if (!status) return {};
    if (const u32 record = examiner_.find_record(status->stamp, previous_record); record != kNotRecorded)
      return {record};
    return {.opened = std::make_unique<InputFile>(examiner_.examine(std::move(path), *status))};
  } catch (const Error&) {
    return {};
  }

  // GNU ld searches a group repeatedly, so all its files count as one position.
  void count_position(const InputArgument& argument) {
    const bool joins_previous =
        (argument.group != 0 && argument.group == previous_group_) || (argument.lazy && previous_lazy_);
    if (!joins_previous) position_++;
    std::tie(previous_group_, previous_lazy_) = std::pair(argument.group, argument.lazy);
  }

  void add(const InputArgument& argument, unsigned depth) {
    count_position(argument);
    if (argument.kind == InputArgument::Kind::dependent_library) {
      if (!try_dependent_library(argument)) fail(describe_missing_library(argument.name, argument.named_by));
      return;
    }
    if (argument.kind != InputArgument::Kind::file) return search(argument, depth);
    std::string path = actual(argument.name);
    const std::optional<FileStatus> status = status_of(path);
    if (!status) fail_with_errno("find", path);
    if (argument.binary || argument.symbols_only) return add_unwrapped(path, *status, argument);
    add_file(examiner_.examine(std::move(path), *status), argument, depth);
  }

  bool try_search(const InputArgument& argument, unsigned depth, std::string& skipped) {
    auto try_path = [&](std::string_view candidate) {
      std::string path = actual(candidate);
      // Drivers name the same libraries again and again.
      const auto [sought, is_new] = sought_.try_emplace(hash_text(path));
      const std::optional<FileStatus>& status = is_new ? sought->second = status_of(path) : sought->second;
      if (!status || status->directory) return false;
      InputFile file = examiner_.examine(std::move(path), *status);
      if (!suits_target(file)) {
        skipped += concat("\n>>> skipped ", file.path, ", which is not for ", catalog_.arch->name);
        return false;
      }
      file.found_by_search = argument.kind == InputArgument::Kind::library;
      add_file(std::move(file), argument, depth);
      return true;
    };

    const std::string& name = argument.name;
    const bool is_library = argument.kind == InputArgument::Kind::library;
    if (!is_library && (try_path(name) || try_path(concat(directory_of(argument.named_by), '/', name)))) return true;
    std::vector<std::string> files;
    if (!is_library || name.starts_with(':')) {
      files = {name.substr(is_library ? 1 : 0)};
    } else {
      if (!argument.static_only) files.push_back(concat("lib", name, ".so"));
      files.push_back(concat("lib", name, ".a"));
    }
    // A remapped path need not exist, so no listing would show it.
    const size_t paths_tried = options_.remappings.empty() ? sought_.size() : 0;
    for (const size_t position : search_index_.candidates(options_.search_directories, files, paths_tried)) {
      for (const std::string& file : files) {
        if (try_path(concat(options_.search_directories[position], '/', file))) return true;
      }
    }
    return false;
  }

  void search(const InputArgument& argument, unsigned depth) {
    std::string skipped;
    if (try_search(argument, depth, skipped)) return;
    const bool is_library = argument.kind == InputArgument::Kind::library;
    const std::string origin = argument.named_by.empty() ? "" : concat("\n>>> named by ", argument.named_by);
    fail("cannot find ", is_library ? "-l" : "", argument.name, origin, skipped,
         run_error_script(options_, "missing-lib", argument.name));
  }

  [[nodiscard]] bool suits_target(const InputFile& file) const {
    return !file.is_elf || catalog_.arch == nullptr || file.machine == catalog_.arch->elf_machine;
  }

  void add_file(InputFile&& file, const InputArgument& argument, unsigned depth) {
    if (file.is_elf && catalog_.arch == nullptr) catalog_.arch = find_arch(file.machine);
    if (file.is_elf && (catalog_.arch == nullptr || !suits_target(file))) {
      fail(file.path, ": is for another machine than ",
           catalog_.arch != nullptr ? catalog_.arch->name : "reweld supports");
    }

    switch (file.format) {
      case FileFormat::object:
      case FileFormat::bitcode:
        file.lazy = argument.lazy;
        return file.archive.empty() ? append(std::move(file)) : append_once(std::move(file));
      case FileFormat::archive:
        file.archive = file.path;
        file.lazy = !argument.whole_archive;
        return append_once(std::move(file));
      case FileFormat::shared_library: return add_shared_library(std::move(file), argument);
      case FileFormat::thin_archive: return add_thin_archive(file, argument, depth);
      case FileFormat::other_elf: fail(file.path, ": is neither an object nor a shared library");
      case FileFormat::unknown: return add_script(file, argument, depth);
    }
  }

  void add_shared_library(InputFile&& file, const InputArgument& argument) {
    if (argument.static_only || options_.kind == OutputKind::relocatable) {
      fail(file.path, ": is a shared library, which a static link cannot use");
    }
    if (file.mapping) {
      const SharedLibrary& library = file.shared_library();
      file.library_facts = {{std::string(library.soname()), library.needed(), std::string(library.run_path()),
                             std::string(library.auditors()), library.versions()}};
    }
    file.lazy = argument.as_needed;
    file.offers_its_needs = argument.offers_its_needs;
    const std::string name(file.needed_name());
    catalog_.library_names[name] = name;
    catalog_.library_names.try_emplace(file.path, name);
    if (file.found_by_search) catalog_.library_names.try_emplace(std::string(file_name_of(file.path)), name);
    append_once(std::move(file));
  }

  // They stand behind all other inputs, with the flags of the last. Which members will be loaded is not known yet, so
  // the libraries of all are offered, and those that only a member names are linked as needed.
  void add_dependent_libraries(const Workers& workers) {
    std::set<std::pair<std::string, bool>> sought;
    for (size_t first = 0; first != unsettled_.size();) {
      const size_t end = unsettled_.size();
      list_dependent_libraries(catalog_.files, std::span(unsettled_).subspan(first), workers);
      if (!options_.dependent_libraries) return;  // They are listed all the same, for the next link's records.
      for (; first != end; first++) {
        const InputArgument& last = options_.inputs.back();
        const InputFile& user = catalog_.files[unsettled_[first]];
        InputArgument argument{.as_needed = last.as_needed || user.lazy, .static_only = last.static_only};
        for (const DependentLibrary& library : std::vector(user.dependent_libraries)) {
          if (!sought.emplace(library.name, argument.as_needed).second) continue;
          argument.name = library.name;
          position_++;
          if (!try_dependent_library(argument)) catalog_.missing_libraries.insert(library.name);
        }
      }
    }
  }

  bool try_dependent_library(InputArgument argument) {
    const std::string name = argument.name;
    std::string skipped;
    argument.kind = InputArgument::Kind::library;
    for (const char* prefix : {"", ":"}) {
      argument.name = prefix + name;
      if (try_search(argument, 0, skipped)) return true;
    }
    const std::optional<FileStatus> status = status_of(name);
    if (!status || !status->regular) return false;
    add_file(examiner_.examine(name, *status), argument, 0);
    return true;
  }

  // Follows the libraries' DT_NEEDED entries. What those name may define what the libraries lack, and may use the
  // program's symbols. The list of files grows while it is walked.
  void add_needed_libraries(bool offered) {
    LibraryPath path(options_);
    std::set<std::string> sought;
    for (size_t next = 0; next != unsettled_.size();) {
      const size_t i = unsettled_[next++];
      if (catalog_.files[i].offers_its_needs != offered) continue;
      for (const std::string& name : std::vector(catalog_.files[i].dynamic().needed)) {
        if (!catalog_.library_for(name).empty() || !sought.insert(name).second) continue;
        path.search(name, catalog_.files[i],
                    [&](const std::string& candidate) { return try_needed(name, actual(candidate), offered); });
      }
    }
  }

  bool try_needed(const std::string& name, const std::string& path, bool offered) {
    const std::optional<FileStatus> status = status_of(path);
    if (!status || !status->regular) return false;
    for (const u32 index : unsettled_) {
      const InputFile& file = catalog_.files[index];
      if (file.format != FileFormat::shared_library || file.stamp != status->stamp) continue;
      catalog_.library_names[name] = file.needed_name();
      return true;
    }
    InputFile file = examiner_.examine(path, *status);
    if (file.format != FileFormat::shared_library || !suits_target(file)) return false;
    file.indirect = !offered;
    file.found_by_search = true;
    add_shared_library(std::move(file), {.as_needed = true, .offers_its_needs = offered});
    catalog_.library_names[name] = catalog_.library_names[path];
    return true;
  }

  // Its record is never trusted, because it describes the object around the file.
  void add_unwrapped(const std::string& path, const FileStatus& status, const InputArgument& argument) {
    if (!status.regular) fail(path, ": is not a regular file");
    InputFile file;
    file.path = path;
    file.mapping = std::make_unique<MappedFile>(file.path);
    file.stamp = file.mapping->stamp();
    file.format = FileFormat::object;
    file.symbols_only = argument.symbols_only;
    to_wrap_.emplace_back(catalog_.files.size(), argument.name);
    append(std::move(file));
  }

  // Makes an object of a raw binary, or of a file's symbols. This comes last, because any input may be the one that
  // decides the target.
  void wrap(InputFile& file, std::string_view name) const {
    ObjectBuilder object(catalog_.arch->elf_class, catalog_.arch->elf_machine);
    if (file.symbols_only && elf_machine_of(file.content()) != catalog_.arch->elf_machine)
      fail(file.path, ": is no ELF file for ", catalog_.arch->name, ", so its symbols cannot be taken");
    file.made = file.symbols_only ? wrap_symbols_of(file.path, file.content(), std::move(object))
                                  : wrap_raw_binary(name, file.content(), std::move(object));
    add_member(file, "", 0, file.made.size());
  }

  void enter_listing(const InputFile& file, unsigned depth) {
    if (depth >= kMaxNesting) fail(file.path, ": names itself, or is nested more than ", kMaxNesting, " deep");
    if (catalog_.listings.size() >= kMaxListings) fail(file.path, ": more than ", kMaxListings, " scripts were read");
    catalog_.listings.push_back(file.path);
  }

  void add_thin_archive(const InputFile& file, InputArgument argument, unsigned depth) {
    enter_listing(file, depth);
    argument.lazy = !argument.whole_archive;
    for (const ArchiveMember& member : read_archive(file.path, file.content())) {
      const std::string directory = directory_of(file.path);
      const bool as_it_is = member.name.starts_with('/') || directory == ".";
      const std::string path = actual(as_it_is ? std::string(member.name) : concat(directory, '/', member.name));
      const std::optional<FileStatus> status = status_of(path);
      if (!status) fail_with_errno("find", concat(path, ", a member of ", file.path));
      InputFile part = examiner_.examine(path, *status);
      if (part.format == FileFormat::unknown) fail(path, ": a member of ", file.path, " that is not an object");
      part.archive = file.path;
      add_file(std::move(part), argument, depth + 1);
    }
  }

  void add_script(const InputFile& file, const InputArgument& argument, unsigned depth) {
    // An assembler that failed leaves an empty object, and that must not pass for an empty script.
    if (file.content().empty() && file.path.ends_with(".o")) fail(file.path, ": truncated: the file is empty");
    if (!is_text(file.content())) fail(file.path, ": is not an ELF file, an archive or a linker script");
    enter_listing(file, depth);
    for (const InputArgument& named : apply_input_script(options_, file.path, as_text(file.content()), argument)) {
      add(named, depth + 1);
    }
  }

  void append(InputFile&& file) {
    if (options_.warn_backrefs) file.positions = {position_};
    if (file.mapping || file.format == FileFormat::shared_library || !file.dependent_libraries.empty())
      unsettled_.push_back(catalog_.files.size());
    catalog_.files.push_back(std::move(file));
  }

  // What a library provides does not depend on where it stands, so only its first mention counts. But members that
  // --whole-archive loads have a place among the objects, which orders constructors and weak definitions.
  void append_once(InputFile&& file) {
    const Hash identity = file.format == FileFormat::shared_library ? hash_text(file.needed_name())
                                                                    : Hash{file.stamp.device, file.stamp.inode};
    const auto [first, is_new] = libraries_.try_emplace(identity, catalog_.files.size());
    if (is_new) return append(std::move(file));
    InputFile& earlier = catalog_.files[first->second];
    if (earlier.lazy && !file.lazy && !file.archive.empty()) {
      earlier.is_superseded = has_superseded_ = true;
      first->second = catalog_.files.size();
      return append(std::move(file));
    }
    earlier.lazy = earlier.lazy && file.lazy;
    if (options_.warn_backrefs) earlier.positions.push_back(position_);
  }

  void hash_new_members(const Workers& workers) {
    std::vector<std::pair<const InputFile*, Member*>> members;
    u64 bytes = 0;
    for (const u32 index : unsettled_) {
      InputFile& file = catalog_.files[index];
      if (!file.mapping) continue;
      for (Member& member : file.members) {
        if (member.content != Hash{}) continue;
        members.emplace_back(&file, &member);
        bytes += file.library ? 0 : member.size;
      }
    }
    workers.only_if(bytes >= kParallelThreshold).for_each(members.size(), [&](size_t i) {
      const auto [file, member] = members[i];
      member->content = file->library ? file->library->interface_hash()
                                      : hash_bytes(file->content().subspan(member->offset, member->size));
    });
  }

  Options& options_;
  bool hashes_contents_;
  Examiner examiner_;
  std::map<Hash, std::optional<FileStatus>> sought_;
  SearchIndex search_index_;
  std::map<Hash, size_t> libraries_;
  std::vector<u32> unsettled_;  // The files that are new or may name libraries. In a patch they are few.
  u32 position_ = 0;
  u32 previous_group_ = 0;
  bool previous_lazy_ = false;
  bool has_superseded_ = false;
  size_t arguments_done_ = 0;
  std::vector<std::pair<size_t, std::string>> to_wrap_;  // A file, and its name as it was given.
  Catalog catalog_;
};

}  // namespace

const LibraryFacts& FileRecord::dynamic() const {
  static const LibraryFacts none;
  return library_facts.empty() ? none : library_facts.front();
}

Bytes InputFile::content() const {
  if (!made.empty()) return made;
  if (!mapping) mapping = std::make_unique<MappedFile>(path);
  if (mapping->stamp() != stamp) throw InputChanged{path};
  return mapping->bytes();
}

const SharedLibrary& InputFile::shared_library() const {
  if (!library) library = std::make_unique<SharedLibrary>(path, content());
  return *library;
}

std::string InputFile::name_of(const Member& member) const {
  if (archive.empty()) return path;
  if (format != FileFormat::archive) return concat(archive, '(', path, ')');
  return concat(path, '(', std::string_view(member_names).substr(member.name_offset, member.name_size), ')');
}

std::string_view InputFile::needed_name() const {
  if (!dynamic().soname.empty()) return dynamic().soname;
  return found_by_search ? file_name_of(path) : path;
}

std::string_view Catalog::library_for(std::string_view needed) const {
  const auto found = library_names.find(needed);
  return found == library_names.end() ? std::string_view() : found->second;
}

void Catalog::check_unchanged(const Workers& workers) const {
  workers.for_each_in_batches<32>(files.size(), [&](size_t i) {
    if (!files[i].mapping) return;
    const std::optional<FileStatus> status = status_of(files[i].path);
    if (!status || status->stamp != files[i].stamp) throw InputChanged{files[i].path};
  });
}

std::string describe_missing_library(std::string_view name, std::string_view object) {
  return concat("cannot find the library ", escape_field(name), "\n>>> named by the .deplibs section of ", object,
                "\n>>> name its directory with -L, or link with --no-dependent-libraries");
}

Catalog find_inputs(Options& options, CatalogRequest request, const Workers& workers) {
  return Finder(options, std::move(request)).find(workers);
}

std::vector<std::string> files_of_link(const Options& options, const Catalog& catalog) {
  std::vector<std::string> paths = options.files_read;
  paths.reserve(paths.size() + catalog.listings.size() + catalog.files.size());
  paths.insert(paths.end(), catalog.listings.begin(), catalog.listings.end());
  for (const InputFile& file : catalog.files) paths.push_back(file.path);
  return paths;
}

}  // namespace reweld
