"""A fuzzer input gives the same reads and verdicts under every compiler and sanitizer."""

from pathlib import Path

import support

HERE = Path(__file__).resolve().parent
PROGRAMS = support.BUILD / "tests/stability"
ENGINE = ("base", "bugs", "layout", "engine/*", "cpython/model", "unwinders", "unwinders/core")


class Determinism(support.TestCase):
    def build_with_gcc(self):
        program = self.temporary_directory() / "summarise-gcc"
        sources = [path for part in ENGINE for path in support.SOURCE.glob(f"src/{part}/*.c")]
        folders = support.SOURCE / "include", support.SOURCE / "src", support.BUILD / "generated"
        flags = ["-O1", "-D_GNU_SOURCE", "-pthread", *(f"-I{folder}" for folder in folders)]
        gcc = support.need_program("gcc")
        support.execute(gcc, *flags, HERE / "summarise.c", *sources, "-o", program, check=True)
        return program

    def test_every_seed_gives_the_same_reads_and_verdicts_in_every_build(self):
        seeds = sorted(support.SOURCE.glob("corpus/*/" + "[0-9a-f]" * 40))
        programs = (
            PROGRAMS / "summarise-none",
            PROGRAMS / "summarise-address",
            self.build_with_gcc(),
        )
        plain, *others = (support.execute(path, *seeds, check=True).stdout for path in programs)
        self.assertGreater(len(set(plain.splitlines())), 300)
        for other in others:
            self.assertEqual(other.splitlines(), plain.splitlines())


if __name__ == "__main__":
    support.main()
