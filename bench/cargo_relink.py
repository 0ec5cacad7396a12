"""Times the link step of a cargo debug build after a one-line edit, with reweld and with rustc's own linker."""

import os
import statistics
import sys
from pathlib import Path

from bench.measure import (CACHE, REWELD, driver_flag, empty_directory, format_time, milliseconds, output_of, table,
                           take_reports)

MODULES = 60
MODULE = """
use std::collections::{BTreeMap, HashMap};
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Key(String, u32);
pub fn run() -> usize {
    let hashed: HashMap<Key, Vec<u32>> = (0..3).map(|n| (Key(n.to_string(), n), vec![n])).collect();
    format!("{:?}", hashed.into_iter().collect::<BTreeMap<_, _>>()).len()
}
"""
# rustc finds this on PATH, so the time is that of the compiler driver and the linker, without the compilation.
TIMING_DRIVER = """#!/bin/bash
began=${EPOCHREALTIME//[!0-9]}
gcc "$@" || exit
echo $((${EPOCHREALTIME//[!0-9]} - began)) > "$LINK_MICROSECONDS"
"""


def write_main(crate: Path, version: int) -> None:
    modules = "".join(f"mod part{n};\n" for n in range(MODULES))
    total = " + ".join(f"part{n}::run()" for n in range(MODULES))
    (crate / "src/main.rs").write_text(f'{modules}fn main() {{ println!("version {version}: {{}}", {total}); }}\n')


def measure(rounds: int) -> str:
    crate = empty_directory(CACHE / "cargo")
    for directory in ("src", "path"):
        (crate / directory).mkdir()
    (crate / "Cargo.toml").write_text('[package]\nname = "sample"\nversion = "0.1.0"\nedition = "2021"\n[workspace]\n')
    for n in range(MODULES):
        (crate / f"src/part{n}.rs").write_text(MODULE)
    (crate / "path/cc").write_text(TIMING_DRIVER)
    (crate / "path/cc").chmod(0o755)

    flags = {"rust-lld": "", "reweld": f"-Clinker-features=-lld -Clink-arg={driver_flag(REWELD, crate / 'bin')}"}
    samples: dict[str, list[tuple[float, float]]] = {name: [] for name in flags}
    for version in range(rounds + 1):
        write_main(crate, version)
        for name, rustflags in flags.items():
            build = milliseconds(["cargo", "build", "--offline", "--target-dir", name], crate, RUSTFLAGS=rustflags,
                                 PATH=f"{crate}/path:{os.environ['PATH']}", LINK_MICROSECONDS=str(crate / "time"),
                                 REWELD_REPORT=str(crate / "report"))
            if not output_of([crate / name / "debug/sample"]).startswith(f"version {version}:"):
                sys.exit(f"the program that {name} linked is stale")
            samples[name].append((int((crate / "time").read_text()) / 1000, build))
        report = take_reports(crate / "report")[-1]
        if version and report["mode"] != "patched":
            sys.exit(f"cargo's relink was {report['mode']}: {report['reason']}")
    return table(["Linker", "Link step, through gcc", "Whole `cargo build`"], [
        [name, *(format_time(statistics.median(column)) for column in zip(*times[1:]))]
        for name, times in samples.items()])
