"""A stored file means the same under every compiler, and in every release.

The version1 files are frozen. Never edit them to make a test pass.
"""

from pathlib import Path

import support

HERE = Path(__file__).resolve().parent
PROGRAMS = support.BUILD / "tests/stability"
ENGINE = ("base", "bugs", "layout", "engine/*", "cpython/model", "unwinders", "unwinders/core")


class Stability(support.TestCase):
    def build_with_gcc(self):
        program = self.temporary_directory() / "summarise-gcc"
        sources = [path for part in ENGINE for path in support.SOURCE.glob(f"src/{part}/*.c")]
        folders = support.SOURCE / "include", support.SOURCE / "src", support.BUILD / "generated"
        flags = ["-O1", "-D_GNU_SOURCE", "-pthread", *(f"-I{folder}" for folder in folders)]
        gcc = support.need_program("gcc")
        support.execute(gcc, *flags, HERE / "summarise.c", *sources, "-o", program, check=True)
        return program

    def test_every_seed_gives_the_same_reads_and_verdicts_in_every_build(self):
        seeds = sorted(path for path in support.SOURCE.glob("corpus/*/*") if not path.suffix)
        programs = (
            PROGRAMS / "summarise-none",
            PROGRAMS / "summarise-address",
            self.build_with_gcc(),
        )
        plain, *others = (support.execute(path, *seeds, check=True).stdout for path in programs)
        self.assertGreater(len(set(plain.splitlines())), 300)
        for other in others:
            self.assertEqual(other.splitlines(), plain.splitlines())

    def test_the_frozen_input_is_still_the_frozen_case(self):
        command = PROGRAMS / "summarise-address", "--text", HERE / "version1.input"
        text = support.execute(*command, check=True).stdout
        self.assertEqual(text, (HERE / "version1.case").read_text())

    def test_the_frozen_case_runs_whole_on_the_frozen_layout(self):
        lines = (HERE / "version1.case").read_text().splitlines(keepends=True)
        reachable = self.temporary_directory() / "reachable.case"
        reachable.write_text("".join(lines[:-2]))
        self.stackrace("replay", HERE / "version1.case")
        built_in = self.stackrace_json("replay", reachable)["verdicts"]
        frozen = self.stackrace_json("replay", reachable, "--python", HERE / "version1.layout")
        self.assertEqual(frozen["verdicts"], built_in)
        self.assertEqual(built_in["exact"], 1 + 3 + 7 + 7)  # the stacks in each sample


if __name__ == "__main__":
    support.main()
