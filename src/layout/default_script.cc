// Builds take this text and edit it with sed, so it has GNU ld's landmarks, each on a line of its own: glibc's adds
// sections behind `*(.jcr)` and `*(.dynbss)`. A test keeps its order the same as that of `default_layout.cc`.

#include "reweld/layout/default_script.h"
#include "reweld/base/error.h"
#include "reweld/base/text.h"

namespace reweld {
namespace {

constexpr std::string_view kNotesAndTables = R"(
  .note.gnu.property : { *(.note.gnu.property) }
  .note.gnu.build-id : { *(.note.gnu.build-id) }
  .note.package : { *(.note.package) }
  .note.ABI-tag : { *(.note.ABI-tag) }
  .interp : { *(.interp) }
  .hash : { *(.hash) }
  .gnu.hash : { *(.gnu.hash) }
  .dynsym : { *(.dynsym) }
  .dynstr : { *(.dynstr) }
  .gnu.version : { *(.gnu.version) }
  .gnu.version_d : { *(.gnu.version_d) }
  .gnu.version_r : { *(.gnu.version_r) }
)";

constexpr std::string_view kContents = R"(
  . = ALIGN(CONSTANT(MAXPAGESIZE));
  .init : { KEEP(*(SORT_NONE(.init))) }
  .plt : { *(.plt) *(.iplt) }
  .plt.sec : { *(.plt.sec) }
  .text : { *(.text .text.* .gnu.linkonce.t.*) }
  .fini : { KEEP(*(SORT_NONE(.fini))) }
  PROVIDE(etext = .); PROVIDE(_etext = .); PROVIDE(__etext = .);

  . = ALIGN(CONSTANT(MAXPAGESIZE));
  .rodata : { *(.rodata .rodata.* .gnu.linkonce.r.*) }
  .eh_frame_hdr : { *(.eh_frame_hdr) }
  .eh_frame : { KEEP(*(.eh_frame)) }
  .sframe : { KEEP(*(.sframe)) }
  .gcc_except_table : { *(.gcc_except_table .gcc_except_table.*) }

  . = DATA_SEGMENT_ALIGN(CONSTANT(MAXPAGESIZE), CONSTANT(COMMONPAGESIZE));
  .tdata : { *(.tdata .tdata.* .gnu.linkonce.td.*) }
  .tbss : { *(.tbss .tbss.* .gnu.linkonce.tb.*) *(.tcommon) }
  .preinit_array : {
    PROVIDE_HIDDEN(__preinit_array_start = .);
    KEEP(*(.preinit_array .preinit_array.*))
    PROVIDE_HIDDEN(__preinit_array_end = .);
  }
  .init_array : {
    PROVIDE_HIDDEN(__init_array_start = .);
    KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*) SORT_BY_INIT_PRIORITY(.ctors.*)))
    KEEP(*(.init_array EXCLUDE_FILE(*crtbegin*.o *crtend*.o) .ctors))
    PROVIDE_HIDDEN(__init_array_end = .);
  }
  .fini_array : {
    PROVIDE_HIDDEN(__fini_array_start = .);
    KEEP(*(SORT_BY_INIT_PRIORITY(.fini_array.*) SORT_BY_INIT_PRIORITY(.dtors.*)))
    KEEP(*(.fini_array EXCLUDE_FILE(*crtbegin*.o *crtend*.o) .dtors))
    PROVIDE_HIDDEN(__fini_array_end = .);
  }
  .jcr : { KEEP(*(.jcr)) }
  .data.rel.ro : { *(.data.rel.ro .data.rel.ro.* .bss.rel.ro .bss.rel.ro.* .gnu.linkonce.d.rel.ro.*) }
  .dynamic : { *(.dynamic) }
  .got : { *(.got) *(.igot) }
)";

constexpr std::string_view kGotOfPlt = "  .got.plt : { *(.got.plt) *(.igot.plt) }\n";
constexpr std::string_view kEndOfRelro = "  . = DATA_SEGMENT_RELRO_END(0, .);\n";

constexpr std::string_view kVariables = R"(  .data : { *(.data .data.* .gnu.linkonce.d.*) }
  PROVIDE(edata = .); PROVIDE(_edata = .); PROVIDE(__bss_start = .);
  .bss : {
    *(.dynbss)
    *(.bss .bss.* .gnu.linkonce.b.*)
    *(COMMON)
  }
  .lbss : { *(.lbss .lbss.*) *(LARGE_COMMON) }
  .lrodata ALIGN(CONSTANT(MAXPAGESIZE)) : { *(.lrodata .lrodata.*) }
  .ldata ALIGN(CONSTANT(MAXPAGESIZE)) : { *(.ldata .ldata.*) }
  PROVIDE(end = .); PROVIDE(_end = .);
  . = DATA_SEGMENT_END(.);

  .comment 0 : { *(.comment) }
  .debug_aranges 0 : { *(.debug_aranges) }
  .debug_info 0 : { *(.debug_info .gnu.linkonce.wi.*) }
  .debug_abbrev 0 : { *(.debug_abbrev) }
  .debug_line 0 : { *(.debug_line .debug_line.* .debug_line_end) }
  /DISCARD/ : { *(.note.GNU-stack) *(.gnu_debuglink) *(.gnu.lto_*) }
)";

std::string relocation_sections(std::string_view prefix) {
  const std::string bound = concat("    PROVIDE_HIDDEN(__", prefix.substr(1), "_iplt_");
  return concat("  ", prefix, ".dyn : { *(", prefix, ".dyn) }\n  .relr.dyn : { *(.relr.dyn) }\n  ", prefix,
                ".plt : {\n    *(", prefix, ".plt)\n", bound, "start = .);\n    *(", prefix, ".iplt)\n", bound,
                "end = .);\n  }\n");
}

std::string sections_of_program(const Options& options, const Arch& arch) {
  const std::string base =
      concat("SEGMENT_START(\"text-segment\", ", hex(options.is_position_independent() ? 0 : arch.image_base), ')');
  // Nothing writes to .got.plt once all its symbols are bound.
  return concat("  PROVIDE(__executable_start = ", base, ");\n  . = ", base, " + SIZEOF_HEADERS;", kNotesAndTables,
                relocation_sections(arch.elf_class.relocation_prefix()), kContents,
                options.bind_now ? concat(kGotOfPlt, kEndOfRelro) : concat(kEndOfRelro, kGotOfPlt), kVariables);
}

}  // namespace

std::string default_script(const Options& options) {
  const Arch& arch = options.arch_or_default();
  std::string text = concat("OUTPUT_FORMAT(\"", arch.format, "\")\n");
  if (options.is_relocatable()) return text + "SECTIONS\n{\n  /* Sections of one name are joined. */\n}\n";
  if (!options.is_shared_library()) text += "ENTRY(_start)\n";
  for (const std::string_view directory : split(arch.library_path, ':'))
    text += concat("SEARCH_DIR(\"=", directory, "\"); ");
  text.back() = '\n';
  return concat(text, "SECTIONS\n{\n", sections_of_program(options, arch), "}\n");
}

}  // namespace reweld
