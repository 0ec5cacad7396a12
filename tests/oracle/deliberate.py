"""Where reweld differs from GNU ld on purpose. Each function recognises one difference, and says why it is there."""

import re
from typing import Any, NamedTuple

from tests.oracle.facts import Entry
from tests.oracle.output import AARCH64_LANDING_PAD, Output, Target, unversioned


class Difference(NamedTuple):
    kind: str
    subject: str
    ours: Any  # None where the output lacks the thing.
    theirs: Any

    def __str__(self) -> str:
        return f"{self.kind} {self.subject}: reweld has {self.ours}, GNU ld {self.theirs}"


def relocated_names(output: Output) -> set[str]:
    return {unversioned(relocation.symbol) for relocation in output.file.relocations}


def is_import(entry: Any) -> bool:
    return isinstance(entry, Entry) and entry.target == "imported"


def relaxed_call_is_not_imported(it: Difference, ours: Output, theirs: Output) -> bool:
    """GNU ld imports __tls_get_addr even after it has removed every call."""
    return it.ours is None and ours.is_executable and unversioned(it.subject).lstrip("_") == "tls_get_addr"


def unused_alias_is_not_imported(it: Difference, ours: Output, theirs: Output) -> bool:
    """With a library's weak variable GNU ld imports its strong alias, to which nothing refers."""
    return it.ours is None and is_import(it.theirs) and unversioned(it.subject) not in relocated_names(theirs)


def need_follows_the_symbols(it: Difference, ours: Output, theirs: Output) -> bool:
    """A version is not needed for the sake of those two kinds of import."""
    def has_user(output: Output) -> bool:
        return any(symbol.name.endswith("@" + it.subject.split()[0]) for symbol in output.file.dynamic_symbols)
    return it.kind == "version need" and it.ours is None and has_user(theirs) and not has_user(ours)


def copy_has_all_its_names(it: Difference, ours: Output, theirs: Output) -> bool:
    """Every alias of a copied variable leads to the copy, so that the library cannot use two. GNU ld misses some."""
    copies = {relocation.address for relocation in ours.file.relocations if relocation.type == "COPY"}
    return it.kind in ("dynamic symbol", "definition") and it.theirs is None and any(
        it.subject in (symbol.name, unversioned(symbol.name)) for symbol in ours.file.dynamic_symbols
        if symbol.value in copies)


def only_scripted_versions_have_symbols(it: Difference, ours: Output, theirs: Output) -> bool:
    """Packaging tools read these from libraries, and a library's versions are all in its script."""
    return it.kind == "dynamic symbol" and it.ours is None and ours.is_executable and it.theirs.target == "ABS 0x0" \
        and f"Name: {it.subject}\n" in ours.file.part("Version definition") + "\n"


def type_is_not_borrowed(it: Difference, ours: Output, theirs: Output) -> bool:
    """A symbol without a type gets none, and no size, from a reference or from a definition that lost."""
    if it.subject in ("_init", "_fini"):  # As musl has them.
        return it.theirs is not None and (it.ours is None or it.ours.type == "NOTYPE") and it.kind in (
            "definition", "dynamic symbol")
    return is_import(it.ours) and is_import(it.theirs) and it.theirs.type != "TLS" \
        and it.ours == it.theirs._replace(type="NOTYPE")


def unresolved_symbol_is_left_to_the_loader(it: Difference, ours: Output, theirs: Output) -> bool:
    """As in lld, a library that is loaded later may define what an executable was allowed to leave undefined.
    GNU ld also settles on 0 for a weak symbol if any code takes its address directly."""
    return it.theirs is None and ours.is_executable and any(
        symbol.name == it.subject and symbol.type == "NOTYPE" and symbol.section == "UND"
        and (symbol.binding == "GLOBAL" or ours.file.type == "EXEC") and it.subject in relocated_names(ours)
        for symbol in ours.file.dynamic_symbols)


def got_is_used_otherwise(it: Difference, ours: Output, theirs: Output) -> bool:
    """Which accesses are relaxed, and to which thread-local model, is a choice. The symbol must be reached either way,
    unless it is the output's own and reweld reaches it directly."""
    if it.kind != "GOT entry":
        return False
    name = it.subject.split()[-1]
    is_reached_by_both = name in relocated_names(ours) and name in relocated_names(theirs)
    is_own = name not in relocated_names(theirs) or (ours.is_executable and any(
        unversioned(symbol.name) == name and symbol.section != "UND" for symbol in ours.file.dynamic_symbols))
    return is_reached_by_both or (it.ours is None and is_own)


def exported_ifunc_has_one_address(it: Difference, ours: Output, theirs: Output) -> bool:
    """An IFUNC whose address is its PLT entry is exported as that entry, so that all modules' pointers to it are equal.
    The entry must lead to what the resolver that GNU ld exports returns."""
    if it.kind != "dynamic symbol" or not it.ours or not it.theirs or it.theirs.type != "IFUNC":
        return False
    address = next(symbol.value for symbol in ours.file.dynamic_symbols if symbol.name == it.subject)
    return it.ours == it.theirs._replace(type="FUNC", size=0, target=it.ours.target) \
        and ours.called_through_plt(address) == Target((f"the result of {it.theirs.target}",))


def symbol_table_names_the_resolver(it: Difference, ours: Output, theirs: Output) -> bool:
    """Where GNU ld exports an IFUNC as its PLT entry, it lists it so in .symtab too. Debuggers need the resolver."""
    def listed(output: Output) -> list[tuple[str, str]]:
        return [(symbol.type, output.section_at(symbol.value)) for symbol in output.file.symbols
                if symbol.name == it.subject]
    return it.kind == "definition" and it.theirs is None and [kind for kind, _ in listed(ours)] == ["IFUNC"] \
        and listed(theirs) in ([("FUNC", ".plt")], [("FUNC", ".plt.sec")])


def only_loaded_sections_are_collected(it: Difference, ours: Output, theirs: Output) -> bool:
    """--gc-sections keeps common symbols and whatever is not loaded, neither of which can keep anything else."""
    if not ours.is_collected:
        return False
    if it.kind == "definition" and it.theirs is None:
        return any(symbol.name == it.subject and ours.section_at(symbol.value) == ".bss"
                   and not ours.part_at(symbol.value) for symbol in ours.file.symbols)
    return it.kind == "input section" and len(it.theirs or []) < len(it.ours or []) and all(
        protection == "not loaded" for _, protection, _ in it.ours)


def compiled_code_is_the_compilers(it: Difference, ours: Output, theirs: Output) -> bool:
    """Under link-time optimisation the linkers put the compiled objects in different places among the inputs, so
    other copies of groups survive."""
    def is_in_group(output: Output) -> bool:
        return any("G" in part.header.flags and part.name in f"{it.subject} {it.ours} {it.theirs}"
                   for part in output.parts)
    return ours.is_compiled_at_link_time and (is_in_group(ours) or is_in_group(theirs))


def stack_size_is_only_in_the_segment(it: Difference, ours: Output, theirs: Output) -> bool:
    """GNU ld repeats -z stack-size in a property that no loader reads."""
    return it.kind == "note" and [re.sub(r"stack size: \w+, ", "", text) for text in it.theirs or []] == it.ours


def stale_table_is_dropped(it: Difference, ours: Output, theirs: Output) -> bool:
    """After -r the symbols have other numbers, which makes clang's tables of them wrong."""
    return it.kind == "section" and it.ours is None and it.subject in (".llvm_addrsig", ".llvm.call-graph-profile")


def stack_traces_outlive_collection(it: Difference, ours: Output, theirs: Output) -> bool:
    """Under --gc-sections GNU ld 2.40 drops all of .sframe. Later versions keep the live functions' part."""
    return it.kind.startswith("stack trace") and ours.is_collected and ".sframe" not in theirs.sections


def empty_list_of_resolvers_has_an_address(it: Difference, ours: Output, theirs: Output) -> bool:
    """In a static PIE GNU ld leaves both ends of that list undefined, and so needs no relocation for them."""
    return it.kind == "GOT entry" and it.theirs is None and "__rela_iplt_end" in it.ours.names \
        and "__rela_iplt_start" in it.ours.names


def static_thread_locals_are_declared(it: Difference, ours: Output, theirs: Output) -> bool:
    """GNU ld 2.40 omits this flag for AArch64 alone. The library must really use the initial exec model."""
    return it.subject == "STATIC_TLS" and it.theirs is None and any(
        relocation.type == "TLS_TPREL64" for relocation in theirs.file.relocations)


def plt_keeps_its_landing_pads(it: Difference, ours: Output, theirs: Output) -> bool:
    """A patch that switches branch protection off leaves the PLT as it is, which does no harm."""
    return it.subject == "AARCH64_BTI_PLT" and it.theirs is None \
        and ours.file.read(ours.sections[".plt"].address, 4) == AARCH64_LANDING_PAD and ".reserve" in ours.sections


def loader_fills_pointers_to_imports(it: Difference, ours: Output, theirs: Output) -> bool:
    """For AArch64 alone, GNU ld gives a function the address of its PLT entry even if only writable data holds it."""
    return it.kind == "dynamic symbol" and is_import(it.ours) and it.theirs is not None \
        and it.theirs == it.ours._replace(target="imported, with its PLT entry for an address") \
        and any(each.type == "ABS64" and each.symbol == it.subject for each in ours.file.relocations)


def thunks_have_no_names(it: Difference, ours: Output, theirs: Output) -> bool:
    """GNU ld lists a symbol for each range thunk, and for each detour around an erratum."""
    return it.kind == "definition" and it.ours is None and theirs.is_aarch64 \
        and all(target == "outside the input sections" for target, _ in it.theirs) \
        and any(re.fullmatch(r"__.*_veneer(_\d+)?|e843419@.*", symbol.name) and unversioned(symbol.name) == it.subject
                for symbol in theirs.file.symbols)


def loader_is_not_needed_for_a_relaxed_call(it: Difference, ours: Output, theirs: Output) -> bool:
    """On AArch64 the version of __tls_get_addr has the name of one in the C library."""
    def imports_call(output: Output) -> bool:
        return any(unversioned(symbol.name) == "__tls_get_addr" for symbol in output.file.dynamic_symbols)
    return it.subject == "GLIBC_2.17 of ld-linux-aarch64.so.1" and it.ours is None and imports_call(theirs) \
        and not imports_call(ours)


DELIBERATE = [thunks_have_no_names, loader_is_not_needed_for_a_relaxed_call, loader_fills_pointers_to_imports,
              empty_list_of_resolvers_has_an_address, static_thread_locals_are_declared, plt_keeps_its_landing_pads,
              stack_traces_outlive_collection,
              relaxed_call_is_not_imported, unused_alias_is_not_imported, need_follows_the_symbols,
              copy_has_all_its_names, only_scripted_versions_have_symbols, type_is_not_borrowed,
              unresolved_symbol_is_left_to_the_loader, got_is_used_otherwise, only_loaded_sections_are_collected,
              compiled_code_is_the_compilers, stack_size_is_only_in_the_segment, stale_table_is_dropped,
              exported_ifunc_has_one_address, symbol_table_names_the_resolver]


def is_deliberate(difference: Difference, ours: Output, theirs: Output) -> bool:
    return any(recognises(difference, ours, theirs) for recognises in DELIBERATE)
