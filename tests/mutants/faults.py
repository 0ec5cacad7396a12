"""Mistakes that a linker can make without breaking hello world."""

from typing import NamedTuple


class Fault(NamedTuple):
    name: str
    old: str  # Stands exactly once in src/ and include/. Any run of white space matches any other.
    new: str


FAULTS = [
    Fault("resolve-hidden-reference-ignored", "Trait::hidden, roles.has(Role::hidden)",
          "Trait::hidden, roles.has(Role::hidden) && roles.has_any(kDefinitions)"),
    Fault("resolve-protected-is-preemptible", "&& !symbol.is(Trait::is_protected) &&", "&&"),
    Fault("resolve-smallest-common-wins", "~xref.common.size()", "xref.common.size()"),
    Fault("resolve-needed-library-dropped", "needed_name()) == needed.end()", "needed_name()) != needed.end()"),
    Fault("resolve-note-collected", "SHT_NOTE && (flags & SHF_GROUP) == 0", "SHT_NOTE && false"),

    Fault("layout-got-outside-relro", "<= kRowNumbers[index_of(Id::got)]", "< kRowNumbers[index_of(Id::got)]"),
    Fault("layout-section-misaligned", "std::max(section.alignment, alignment)",
          "std::max(section.alignment, std::min<u64>(alignment, 16))"),
    Fault("layout-resolvers-out-of-order", "program_.inputs[symbol.winner].order, symbol.definition.use", "id"),
    Fault("layout-old-version-is-default", "? kHiddenVersion : 0", "? 0 : 0"),
    Fault("layout-stack-executable", "demands.executable_stack ? PF_X : 0", "PF_X"),

    Fault("render-symbol-size-lost", ".size = definition.size}", ".size = 0}"),
    Fault("render-imports-weak", "STB_GLOBAL : STB_WEAK, type)", "STB_WEAK : STB_WEAK, type)"),
    Fault("render-frame-index-unsorted", "std::ranges::stable_sort(entries);", ";"),
    Fault("render-hole-ends-frames", "Filler::frame: fill_with_cie", "Filler::frame: if (false) fill_with_cie"),
    Fault("render-dead-code-ends-ranges", "formula.field, tombstone)", "formula.field, 0)"),

    Fault("patch-stale-size", "if (site.formula().term == Term::size) rewrite", "if (false) rewrite"),
    Fault("patch-stale-site", "at->symbol == id;",
          "at->symbol == id && at->section == std::ranges::lower_bound(sites, id, {}, &Site::symbol)->section;"),
    Fault("patch-slot-misaligned", "slot->offset, contribution.alignment())", "slot->offset, 1)"),
    Fault("patch-slots-overlap", "std::exchange(slot->capacity, 0)", "slot->capacity"),
    Fault("patch-stale-symbol-number", "SectionId::resolving_relocations, SectionId::plt_relocations}) mend",
          "SectionId::plt_relocations}) mend"),
]
