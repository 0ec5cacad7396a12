"""lld's options for link-time optimisation, which are passed on to LLVM's plugin."""

import pytest

from workspace import PRINT_ANSWER, needs


@pytest.fixture
def thin(ws):
    ws.cc = "clang -flto=thin -O2"
    ws.compile("main.c", PRINT_ANSWER)
    ws.set_answer(1, "void hook_a(void) {}")
    return ws


@needs("clang")
def test_settings_reach_the_plugin(thin):
    flags = "--thinlto-cache-dir=cache,--thinlto-jobs=2,--opt-remarks-filename=remarks,'--undefined-glob=hook_*'"
    thin.link(f"main.o answer.o -Wl,--gc-sections,--lto-O3,{flags}", prints="1", reference=False)
    assert list(thin.root.glob("cache/llvmcache-*")) and list(thin.root.glob("remarks*"))
    assert {"answer", "hook_a", "__morestack"} & set(thin.symbols()) == {"hook_a"}
    for flags in ("--lto-O0", "-mllvm,-import-instr-limit=0"):
        thin.link(f"main.o answer.o -Wl,--gc-sections,{flags}", prints="1", reference=False)
        assert "answer" in thin.symbols()
    assert "--lto-nonsense=1" in thin.link_error("main.o answer.o -Wl,--lto-nonsense=1", reference=False)


@needs("clang")
def test_plugin_may_write_indexes_instead_of_linking(thin):
    thin.run(thin.link_command("main.o answer.o -Wl,--thinlto-index-only=list,--thinlto-emit-imports-files"))
    assert (thin / "list").read_text().split() == ["main.o", "answer.o"]
    assert (thin / "main.o.imports").read_text().split() == ["answer.o"] and not (thin / "out/app").exists()


def test_settings_are_kept_from_gcc_and_do_not_hinder_patches(ws):
    flags = "-Wl,--lto-O3,-mllvm,-inline-threshold=9,--thinlto-jobs=all,--lto-newpm-passes=inline"
    ws.compile("main.c", PRINT_ANSWER)
    for value, compile_flags, mode in ((1, "", "full"), (2, "", "patched"), (3, "-flto", "one-shot")):
        ws.set_answer(value, flags=compile_flags)
        ws.link(f"main.o answer.o {flags}", mode=mode, prints=str(value), reference=False)
