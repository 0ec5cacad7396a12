"""Makes twenty edits to GNU nano 7.2 while it runs in tmux with an unsaved text, and tells which went live."""

import argparse
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.measure import CACHE, REWELD, empty_directory, output_of, table, take_reports

UNSAVED = "one two three"


@dataclass
class Edit:
    title: str
    changes: list[tuple[str, str, str]]  # A file, a text in it, and what replaces that.
    keys: str  # In tmux's words. With the new code they put `shown` on the screen.
    shown: str


MARK = 'statusbar(_("Mark Set"));'
EDITS = [
    Edit("Reword a message", [("text.c", '"Nothing to redo"', '"Nothing left to redo"')], "M-e", "left to redo"),
    Edit("Add a field to a format", [("winio.c", '_("line %*zd/%zd (%2d%%), col', '_("%s: line %*zd/%zd (%2d%%), col'),
                                     ("winio.c", "digits(openfile->filebot->lineno),\n\t\t\topenfile->current",
                                      '"here", digits(openfile->filebot->lineno),\n\t\t\topenfile->current')],
         "C-c", "here: line"),
    Edit("Change a formula", [("winio.c", "100 * column / fullwidth", "1000 * column / fullwidth")], "C-c", "(1000%)"),
    Edit("Change a much-called helper", [("utils.c", "\t\t\t\treturn 2;", "\t\t\t\treturn 4;")], "C-c", "line    1/"),
    Edit("Count calls in a new static", [("search.c", 'statusline(AHEM, _("\\"%.*s%s\\" not found"),',
                                          'static int misses;\n\tstatusline(AHEM, "miss %d: %.*s%s", ++misses,')],
         "C-w zzz Enter C-w Enter", "miss 2: zzz"),
    Edit("Call a new import", [("text.c", MARK, 'statusline(INFO, "Mark Set by %s", getppid() ? "child" : "init");')],
         "M-a M-a M-a", "Mark Set by child"),
    Edit("Add a function, and call it from another file",
         [("utils.c", "int digits(ssize_t n)",
           'const char *farewell(void) { return "Mark Gone"; }\n\nint digits(ssize_t n)'),
          ("prototypes.h", "void do_mark(void);", "void do_mark(void);\nconst char *farewell(void);"),
          ("text.c", '_("Mark Unset")', "farewell()")], "M-a", "Mark Gone"),
    Edit("Change a macro", [("winio.c", "#define BRANDING  PACKAGE_STRING", '#define BRANDING  "my nano"')],
         "C-l", "my nano"),
    Edit("Change what a key inserts", [("text.c", 'inject((char *)"\\t", 1);', 'inject((char *)"-->", 3);')],
         "Tab", "-->"),
    Edit("Add an early return",
         [("text.c", "void do_comment(void)\n{", 'void do_comment(void)\n{\n\tif (!openfile->mark) {\n'
           '\t\tstatusline(AHEM, "Select first");\n\t\treturn;\n\t}')], "M-3", "Select first"),
    Edit("Change which characters make a word", [("chars.c", "\tif (is_alnum_char(c))\n\t\treturn TRUE;",
                                                  "\tif (*c == 'w' || *c == 'h')\n\t\treturn FALSE;\n"
                                                  "\tif (is_alnum_char(c))\n\t\treturn TRUE;")],
         "Home C-Right C-Right C-c", "col  7/"),
    Edit("Add a global that two files use",
         [("move.c", "void to_first_line(void)\n{", "int jumps = 40;\n\nvoid to_first_line(void)\n{\n\tjumps++;"),
          ("text.c", 'statusline(AHEM, _("Nothing left to redo"));',
           'extern int jumps;\n\t\tstatusline(AHEM, "%d jumps", jumps);')],
         "M-\\\\ M-\\\\ M-e", "42 jumps"),
    Edit("Add a parameter, with its callers",
         [("search.c", "void not_found_msg(const char *str)", "void not_found_msg(const char *str, int step)"),
          ("search.c", "++misses", "misses += step"),
          ("search.c", "not_found_msg(last_search)", "not_found_msg(last_search, 10)"),
          ("search.c", "not_found_msg(needle)", "not_found_msg(needle, 1)"),
          ("nano.c", "not_found_msg(searchstring)", "not_found_msg(searchstring, 1)"),
          ("browser.c", "not_found_msg(needle)", "not_found_msg(needle, 1)"),
          ("prototypes.h", "not_found_msg(const char *str)", "not_found_msg(const char *str, int step)")],
         "C-w zzz Enter", "miss 12: zzz"),
    Edit("Reword a message in the file of `main`",
         [("nano.c", '_("Unbound key: %s%c"), "M-"', '"No such key: %s%c", "M-"')], "M-1", "No such key"),
    Edit("Change the function that waits for a key",
         [("winio.c", "int get_input(WINDOW *frame)\n{", "int get_input(WINDOW *frame)\n{\n\tif (waiting_codes > 0 && "
           "*nextcodes == 'q')\n\t\t*nextcodes = 'Q';")], "End xq", "xQ"),
    Edit("Add a table of constants",
         [("text.c", '"%d jumps", jumps', '"%s jumps", (static_words())[jumps % 3]'),
          ("text.c", "void do_redo(void)",
           'static const char *const *static_words(void)\n{\n\tstatic const char *const '
           'words[] = {"no", "few", "many"};\n\treturn words;\n}\n\nvoid do_redo(void)')], "M-\\\\ M-e", "few jumps"),
    Edit("Add a field to a struct", [("definitions.h", "\tssize_t lineno;\n\t\t/* The number of this line. */",
                                      "\tssize_t lineno;\n\tbool is_folded;")], "", ""),
    Edit("Add an enumerator in the middle", [("definitions.h", "VACUUM, HUSH,", "VACUUM, WHISPER, HUSH,")], "", ""),
    Edit("Change a variable's initial value", [("winio.c", "capacity = 32;", "capacity = 16;")], "", ""),
    Edit("Widen a global", [("global.c", "int editwinrows = 0;", "long editwinrows = 0;"),
                            ("prototypes.h", "extern int editwinrows;", "extern long editwinrows;")], "", ""),
]


def happens(condition: Callable[[], object]) -> bool:
    deadline = time.monotonic() + 5
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return bool(condition())


class Editor:
    def __init__(self, tree: Path) -> None:
        self.tree, self.report = tree, tree / "live.jsonl"
        self.tmux("new-session", "-d", "-x", "100", "-y", "20", "-e", f"REWELD_REPORT={self.report}",
                  f"exec {shlex.quote(str(REWELD))} live src/nano --ignorercfiles 2>live.log")
        happens(lambda: "New Buffer" in self.screen())
        self.tmux("send-keys", UNSAVED)

    def tmux(self, *words: str) -> str:
        return output_of(["tmux", "-S", "tmux.socket", *words], self.tree)

    def screen(self) -> str:
        return self.tmux("capture-pane", "-p")

    def has_reported(self) -> bool:
        return self.report.exists() and self.report.read_text().endswith("\n")

    def build(self, texts: dict[Path, str]) -> None:
        for path, text in texts.items():
            path.write_text(text)
        take_reports(self.report)
        output_of([REWELD, "run", "make", "-s", "-j2", "-C", "src"], self.tree)

    def attempt(self, edit: Edit) -> str:
        """One that is refused is taken back."""
        before = {self.tree / "src" / name: (self.tree / "src" / name).read_text() for name, _, _ in edit.changes}
        after = dict(before)
        for name, old, new in edit.changes:
            if old not in after[path := self.tree / "src" / name]:
                sys.exit(f"{path} does not hold {old!r}")
            after[path] = after[path].replace(old, new)
        self.build(after)
        if not happens(self.has_reported):
            sys.exit(f"no update was reported for: {edit.title}")
        update = take_reports(self.report)[-1]
        if update["mode"] != "live":
            self.build(before)
            happens(self.has_reported)
            return f"Refused: {update['reason']}"
        for key in shlex.split(edit.keys):
            self.tmux("send-keys", key)
        if not happens(lambda: edit.shown in (screen := self.screen()) and UNSAVED in screen):
            sys.exit(f"nano is wrong or stale after: {edit.title}\n{self.screen()}")
        return "Live"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.live_nano", description=__doc__)
    parser.add_argument("source", type=Path, help="as `apt-get source nano` unpacks it on Debian 12; is copied")
    parser.add_argument("--flags", default="-g -O2")
    options = parser.parse_args()
    tree = empty_directory(CACHE / "nano") / "tree"
    shutil.copytree(options.source, tree)
    output_of(["sh", "-c", 'test -f Makefile || ./configure --quiet --disable-nls'], tree)
    (tree / "src/nano").unlink(missing_ok=True)
    subprocess.run(["sed", "-i", f"s/^CFLAGS = .*/CFLAGS = {options.flags}/", "src/Makefile"], cwd=tree, check=True)
    output_of([REWELD, "run", "sh", "-c", "make -s -C src clean && make -s -j2"], tree)
    editor = Editor(tree)
    try:
        rows = [[edit.title, editor.attempt(edit)] for edit in EDITS]
    finally:
        editor.tmux("kill-server")
    print(table(["Edit", "Outcome"], rows))


if __name__ == "__main__":
    main()
