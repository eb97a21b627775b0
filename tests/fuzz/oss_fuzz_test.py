"""Runs build.sh with the variables that OSS-Fuzz documents, moves $OUT, and runs from there."""

import os
import shutil
import zipfile
from pathlib import Path

import fuzzing

import support

# OSS-Fuzz's flags, but for -O0 in place of -O1, which would make this test much slower.
COMMON = "-O0 -fno-omit-frame-pointer -gline-tables-only -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION"
UNDEFINED = (
    "array-bounds,bool,builtin,enum,integer-divide-by-zero,null,return,returns-nonnull-attribute,"
    "shift,signed-integer-overflow,unsigned-integer-overflow,unreachable,vla-bound"
)
FLAGS = {
    "address": "-fsanitize=address -fsanitize-address-use-after-scope",
    "undefined": f"-fsanitize={UNDEFINED} -fno-sanitize-recover={UNDEFINED} "
    "-fsanitize-recover=unsigned-integer-overflow",
    "memory": "-fsanitize=memory -fsanitize-memory-track-origins",
}
# OSS-Fuzz's runner sets this, and a lower ASLR entropy, which setarch stands in for.
RUNNER = {"UBSAN_OPTIONS": "silence_unsigned_overflow=1"}
OWN_SCRIPT = support.SOURCE / ".clusterfuzzlite/build.sh"
BUG = "non-ascii-name"


class OssFuzzTest(fuzzing.TestCase):
    def build(self, sanitizer, engine="libfuzzer", script=OWN_SCRIPT, **overrides):
        source, work, out = (self.scratch / name for name in ("src", "work", "built"))
        for folder in (source, work, out):
            folder.mkdir()
        (source / "stackrace").symlink_to(support.SOURCE)
        (source / "unwinder").symlink_to(support.SOURCE / "example")
        flags = f"{COMMON} {FLAGS[sanitizer]}"
        flags += " -fsanitize=fuzzer-no-link" * (engine == "libfuzzer")
        variables = {
            "CC": "clang",
            "CXX": "clang++",
            "CFLAGS": flags,
            "CXXFLAGS": flags,
            "LIB_FUZZING_ENGINE": "-fsanitize=fuzzer",
            "SANITIZER": sanitizer,
            "FUZZING_ENGINE": engine,
            "ARCHITECTURE": "x86_64",
            "SRC": source,
            "WORK": work,
            "OUT": out,
        } | overrides
        support.need_program("zip")
        result = support.execute(script, cwd=source, env=os.environ | variables)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        moved = out.rename(self.scratch / "moved")
        (source / "stackrace").unlink()
        shutil.rmtree(work)
        endings = ("", ".dict", ".options", "_seed_corpus.zip")
        expected = {target + ending for target in fuzzing.TARGETS for ending in endings}
        self.assertLessEqual(expected, {path.name for path in moved.iterdir()})
        return moved

    def run_moved(self, *command, **variables):
        fixed = ("setarch", "-R") if not support.execute("setarch", "-R", "true").returncode else ()
        return self.run_fuzzer(*fixed, *command, **RUNNER, **variables)

    def unpack_seeds(self, out, target):
        with zipfile.ZipFile(out / f"{target}_seed_corpus.zip") as archive:
            archive.extractall(self.scratch / target)
        return self.scratch / target

    def assert_replays(self, saved):
        self.stackrace("replay", saved, "--bug", BUG, code=1)
        self.stackrace("replay", saved)

    def check_libfuzzer(self, sanitizer):
        out = self.build(sanitizer)
        for target in fuzzing.TARGETS:
            # As bad_build_check runs it.
            result = self.run_moved(
                out / target, "-seed=1337", "-runs=4", f"-dict={out / target}.dict"
            )
            self.assertEqual(result.returncode, 0, result.stderr)
        result = self.run_moved(
            out / "race", "-seed=1", "-runs=200", self.unpack_seeds(out, "race")
        )
        self.assertEqual(result.returncode, 0, result.stderr)
        flags = ("-seed=1", "-runs=50000", "-exact_artifact_path=saved")
        result = self.run_moved(out / "race", *flags, STACKRACE_BUG=BUG)
        self.assertIn("ASSERTION FAILED", result.stderr)
        self.assert_replays(self.scratch / "saved")

    def test_address(self):
        self.check_libfuzzer("address")

    def test_undefined(self):
        self.check_libfuzzer("undefined")

    def test_memory(self):
        self.check_libfuzzer("memory")

    def test_the_template_builds_a_users_unwinder(self):
        text = (support.SOURCE / "fuzz/oss-fuzz/template/build.sh").read_text()
        script = self.scratch / "build.sh"
        # STACKRACE_GIT makes the example use FetchContent, which is then given $SRC/stackrace.
        script.write_text(text.replace("my-unwinder", "example").rstrip() + " -DSTACKRACE_GIT=any")
        script.chmod(0o755)
        accepted = support.SOURCE / "example/accepted.txt"
        out = self.build("address", script=script, STACKRACE_ACCEPT=accepted)
        self.assertEqual((out / "race.accepted").read_text(), accepted.read_text())
        flags = ("-seed=1", "-runs=50000", "-exact_artifact_path=saved")
        result = self.run_moved(out / "race", *flags, ASAN_OPTIONS="symbolize=0")
        self.assertRegex(result.stderr, "ASSERTION FAILED|ERROR: AddressSanitizer")
        self.stackrace("replay", self.scratch / "saved")  # the fault is not the core's

    def test_afl(self):
        compiler = Path(support.need_program("afl-clang-fast")).resolve()
        drivers = list(compiler.parents[1].glob("lib/afl/libAFLDriver.a"))
        if not drivers:
            support.skip("AFL++ has no libAFLDriver.a")
        tools = {"CC": "afl-clang-fast", "CXX": "afl-clang-fast++", "AFL_DONT_OPTIMIZE": "1"}
        out = self.build("address", "afl", LIB_FUZZING_ENGINE=drivers[0], **tools)
        # One plain seed, so that AFL++'s own mutations of raw bytes have to reach the bug.
        seeds = self.scratch / "seeds"
        seeds.mkdir()
        (seeds / "call").write_bytes(b"\x05\x04\x00\x00")
        quiet = ("AFL_NO_UI", "AFL_SKIP_CPUFREQ", "AFL_NO_AFFINITY", "AFL_BENCH_UNTIL_CRASH")
        variables = dict.fromkeys((*quiet, "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES"), "1")
        flags = ("-s", 1, "-E", 200_000, "-t", 20_000, "-x", out / "race.dict", "-i", seeds)
        command = ("afl-fuzz", *flags, "-o", "afl", "--", out / "race")
        result = self.run_moved(*command, STACKRACE_BUG=BUG, **variables)
        crashes = sorted((self.scratch / "afl/default/crashes").glob("id*"))
        self.assertTrue(crashes, result.stdout[-3000:])
        self.assert_replays(crashes[0])


if __name__ == "__main__":
    support.main()
