#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "reweld/arch/arch.h"
#include "reweld/base/hash.h"
#include "reweld/script/glob.h"
#include "reweld/script/symbol_patterns.h"

namespace reweld {

struct LayoutScript;

enum class OutputKind : u8 { executable, position_independent_executable, shared_library, relocatable };
enum class Symbolic : u8 { none, all, functions, non_weak, non_weak_functions };
enum class Strip : u8 { nothing, debug, all };
enum class DiscardLocals : u8 { none, merged, temporary, all };
enum class Compression : u8 { none, zlib, zstd };
enum class Reaction : u8 { ignore, warn, error };
enum class Paging : u8 { paged, unpaged, unpaged_and_writable };  // The default, -n and -N.
enum class Orphans : u8 { place, warn, error, discard };          // Sections that a script does not mention.
enum class Folding : u8 { none, safe, all };

// A file or library, with the positional flags that were in force where it was named.
struct InputArgument {
  enum class Kind : u8 {
    file,
    library,            // -lNAME, or -l:FILE with the colon kept in `name`
    script_file,        // a bare name in a script: tried as it is, then beside the script, then on the search path
    dependent_library,  // named by an object's .deplibs: tried as a library, then on the search path, then as it is
  };
  Kind kind = Kind::file;
  std::string name;
  std::string named_by;  // The script that names it, if one does.
  bool whole_archive = false;
  bool as_needed = false;
  bool static_only = false;
  bool offers_its_needs = false;  // --copy-dt-needed-entries
  bool lazy = false;              // Between --start-lib and --end-lib.
  bool binary = false;            // -b binary
  bool symbols_only = false;      // --just-symbols
  u32 group = 0;                  // Equal and not 0 for the inputs of one group.
};

struct BuildIdStyle {
  enum class Kind : u8 { none, digest, random, fixed };
  Kind kind = Kind::none;
  u32 size = 0;
  std::string fixed_bytes;
};

// --remap-inputs
struct InputRemapping {
  Glob from;
  std::string to;
  size_t first_input = 0;  // It applies from this one on.
};

// For the sections whose names match. Of several, the last counts.
template <class Value>
struct SectionSetting {
  Glob sections;
  Value value;
};

// What makes the output smaller or faster. An incremental link heeds only the two `ignore_` fields.
struct Arrangement {
  Folding folding = Folding::none;
  std::vector<std::string> unfolded_symbols;
  bool ignore_data_addresses = false;
  bool ignore_function_addresses = false;
  std::string symbol_order_file;
  std::string section_order_file;
  std::string call_graph_file;
  bool sort_by_call_graph = false;
  bool warn_of_symbol_order = true;
  std::vector<SectionSetting<i64>> shuffles;  // The seed. 0 asks for a random one, and -1 reverses.
  std::string startup_profile_file;
  bool sort_for_startup = false;
  bool group_startup_code = false;  // These three put similar sections together, for a compressor.
  bool group_code = false;
  bool group_data = false;
  std::optional<u64> padding_seed;
  bool skip_jumps = false;  // --branch-to-branch
  bool remove_jumps_to_next = false;
  bool remove_landing_pads = false;
  bool sort_commons = false;
  bool small_commons_first = false;
  bool keep_text_prefixes = false;
  bool separate_code = true;
  bool merge_string_tails = false;
  bool share_only_repeated_types = false;  // These two are for .ctf.
  bool keep_variable_types = false;
};

// Explanations of a link. A path of "-" is standard output.
struct Explanations {
  bool folded_sections = false;
  bool needed_instructions = false;  // These two are -z isa-level-report.
  bool used_instructions = false;
  bool relative_relocations = false;
  SymbolPatterns why_live;
  std::string why_extract_file;
  std::string archive_statistics_file;
  std::string symbol_order_file;
  std::string collected_sections_file;
  std::string reproduction_file;
  bool map_has_discarded = true;
  bool map_has_locals = false;
  bool output_format = false;
  bool sysroot = false;
};

// A parsed command line. Defaults that depend on other options are already settled.
struct Options {
  // What to link.
  std::vector<InputArgument> inputs;
  std::vector<std::string> search_directories;  // In search order, the sysroot applied, the built-in ones last.
  std::string sysroot;
  std::string root_directory;  // --chroot
  std::vector<InputRemapping> remappings;
  std::vector<std::string> dependency_directories;  // -rpath-link
  std::vector<std::string> files_read;              // Scripts and lists that options named.
  bool dependent_libraries = true;                  // Those that objects name in .deplibs.
  std::string plugin;
  std::vector<std::string> plugin_options;

  // What to make.
  std::string output = "a.out";
  OutputKind kind = OutputKind::executable;
  const Arch* arch = nullptr;        // Null: that of the first input.
  std::optional<std::string> entry;  // A symbol, or an address.
  std::string init_function = "_init";
  std::string fini_function = "_fini";
  std::optional<std::string> interpreter;  // Absent: the target's usual one. Empty: --no-dynamic-linker.
  std::string soname;
  std::string run_path;  // Joined with colons.
  bool new_dynamic_tags = true;
  std::vector<std::string> auxiliary_filters;
  std::vector<std::string> filters;
  std::string auditors;  // These two are joined with colons.
  std::string dependency_auditors;
  bool loaded_once = false;  // -z unique
  bool read_only_dynamic = false;
  u32 dynamic_flags = 0;    // DF_* bits that -z keywords ask for, apart from `bind_now`.
  u32 dynamic_flags_1 = 0;  // DF_1_* likewise.
  u32 spare_dynamic_tags = 4;
  u32 spare_program_headers = 0;
  bool gnu_hash = true;
  bool sysv_hash = true;
  BuildIdStyle build_id;
  std::string package_metadata;
  bool eh_frame_header = false;
  bool plt_frames = true;  // --ld-generated-unwind-info
  bool discard_sframe = false;
  bool linker_version = false;  // A script's LINKER_VERSION takes effect.
  Strip strip = Strip::nothing;
  DiscardLocals discard_locals = DiscardLocals::merged;
  std::optional<SymbolPatterns> retained_symbols;  // Then .symtab lists no others.
  Compression compress_debug_sections = Compression::none;
  std::vector<SectionSetting<Compression>> compressed_sections;
  std::vector<SectionSetting<u64>> tombstones;  // -z dead-reloc-in-nonalloc
  std::optional<std::string> debug_file;        // --separate-debug-file
  bool section_headers = true;
  bool gdb_index = false;
  bool debug_names = false;
  bool flat_binary = false;
  bool emit_relocations = false;
  bool dissolve_groups = false;  // These two are for -r. Other links always do so.
  bool allocate_commons = false;

  // Symbols.
  std::vector<std::string> undefined;  // -u, EXTERN
  std::vector<std::string> required;   // --require-defined
  SymbolPatterns wanted_definitions;   // --undefined-glob
  SymbolPatterns tolerated_symbols;    // --ignore-unresolved-symbol
  std::vector<std::string> wrapped;
  bool unique_binding = true;
  bool variables_displace_commons = true;  // --fortran-common
  bool define_commons = true;
  std::optional<u8> common_type;  // For -r. Absent: as in the input.
  bool unique_local_names = false;
  bool version_imports = false;            // --default-imported-symver
  bool allow_repeated_addresses = true;    // Among those of --just-symbols.
  u8 boundary_visibility = STV_PROTECTED;  // Of __start_ and __stop_ symbols.

  bool allow_multiple_definition = false;
  Reaction unresolved_in_objects = Reaction::error;
  Reaction unresolved_in_libraries = Reaction::error;
  bool export_dynamic = false;
  Symbolic symbolic = Symbolic::none;
  std::vector<std::string> excluded_libraries;  // Archive file names, or "ALL".
  std::vector<std::string> hidden_symbols;      // Those of the excluded archives that link-time optimisation compiled.
  VersionScript version_script;
  bool allow_undefined_version = true;
  SymbolPatterns dynamic_list;    // Also --export-dynamic-symbol: exported, and never bound symbolically.
  bool has_dynamic_list = false;  // --dynamic-list proper: a library binds whatever it omits.
  bool dynamic_list_data = false;
  bool dynamic_undefined_weak = true;
  // Whether to need glibc's versions for thread-local descriptors and for ___tls_get_addr. Absent: if it has them.
  std::optional<bool> tag_thread_descriptors;
  std::optional<bool> tag_thread_calls;

  // Sections and segments.
  bool gc_sections = false;
  bool keep_visible_symbols = false;  // --gc-keep-exported
  bool boundaries_keep_sections = true;
  bool separate_orphans = false;  // These two are --unique.
  SymbolPatterns separate_sections;
  Arrangement arrangement;
  bool check_overflow = true;
  bool indirect_extern_access = false;
  bool stack_segment = true;
  std::optional<u64> common_page_size;
  std::map<std::string, u64> segment_starts;  // -Trodata-segment and -Tldata-segment, by SEGMENT_START's name.
  bool relax = true;
  CallPadding call_padding;
  u32 split_stack_extra = 1 * kMiB;  // What __morestack_non_split provides.
  // Whether a field that the loader overwrites holds its addend. Absent: only for a relative relocation.
  std::optional<bool> store_dynamic_addends;
  bool execute_only = false;
  bool honour_pure_code = false;  // --xosegment
  bool sealed = false;
  bool spill_sections = false;  // --enable-non-contiguous-regions
  bool relro = true;
  bool bind_now = false;
  bool copy_relocations = true;
  Reaction text_relocations = Reaction::warn;
  bool pack_relative_relocations = false;
  std::optional<bool> executable_stack;  // Absent: as the inputs ask.
  u64 stack_size = 0;
  u64 page_size = 4 * kKiB;  // The target's, once that is known, unless an option gives it.
  bool page_size_from_option = false;
  std::optional<u64> image_base;
  std::map<std::string, u64> section_starts;  // -Ttext and the like, --section-start
  Protections protections;
  Errata errata;
  std::map<Mark, Reaction> mark_reports;  // For objects that lack one.
  Paging paging = Paging::paged;
  Orphans orphans = Orphans::place;
  bool check_section_overlap = true;
  std::shared_ptr<LayoutScript> layout_script;  // With the assignments of --defsym.
  bool script_only_assigns = false;

  // How to work, and what to say. None of these changes the output, but those that make it warn or fail count in
  // `fingerprint`.
  std::optional<bool> incremental;  // Absent: the environment decides.
  bool explain = false;
  unsigned threads = 0;
  std::string time_trace_file;
  std::string dependency_file;
  std::optional<std::string> map_file;  // "-" is standard output.
  bool cross_reference = false;
  bool trace_inputs = false;
  std::vector<std::string> traced_symbols;
  bool print_gc_sections = false;
  bool print_memory_usage = false;
  bool warn_common = false;
  bool warn_backrefs = false;
  bool warn_of_early_resolvers = false;  // --warn-ifunc-textrel
  bool warn_of_alignment = false;
  bool warn_of_spills = false;
  SymbolPatterns backrefs_exclusions;
  Explanations explanations;
  std::string error_script;
  std::optional<bool> warn_writable_code;  // Absent: only if it is refused.
  bool refuse_writable_code = false;
  bool warn_of_stack_option = false;  // Also of -z execstack.
  bool warn_executable_stack = true;
  bool refuse_executable_stack = false;
  bool fatal_warnings = false;
  bool suppress_warnings = false;
  bool demangle = true;
  std::optional<bool> colour;  // Absent: on a terminal.
  size_t error_limit = 20;
  bool print_version = false;  // -v: and go on if there are inputs.
  bool print_script = false;   // --verbose
  bool only_version = false;   // --version
  bool print_help = false;

  // For scripts that are read later: an option beats OUTPUT and ENTRY, and a GROUP needs a new number.
  bool output_from_option = false;
  bool entry_from_option = false;
  u32 group_count = 0;

  // Equal for two command lines that differ only in inputs, search directories, the output's name, the plugin,
  // what `exports_fingerprint` covers, or ways of working. Scripts count by content, not by name.
  Hash fingerprint;
  // The same for version scripts, dynamic lists, -E and run paths, which a patch can follow.
  Hash exports_fingerprint;

  // Then the link is one-shot, and laid out as GNU ld would.
  [[nodiscard]] bool chooses_addresses() const {
    return (layout_script && !script_only_assigns) || !section_starts.empty() || paging != Paging::paged ||
           image_base.value_or(0) % page_size != 0;
  }
  // For what must be said or settled before any input is read.
  [[nodiscard]] const Arch& arch_or_default() const { return arch != nullptr ? *arch : *all_archs().front(); }
  // A script's SECTIONS replaces the default layout.
  [[nodiscard]] bool has_own_layout() const;
  [[nodiscard]] bool is_shared_library() const { return kind == OutputKind::shared_library; }
  [[nodiscard]] bool is_relocatable() const { return kind == OutputKind::relocatable; }
  [[nodiscard]] bool needs_entry() const { return entry_from_option || !is_shared_library(); }
  [[nodiscard]] bool is_position_independent() const {
    return is_shared_library() || kind == OutputKind::position_independent_executable;
  }
};

}  // namespace reweld
